#!/bin/sh
# The default command of registry.example.com/operator:1.0.
export HOME=/tmp

first() {
  kubectl apply --validate=false -f - <<END
apiVersion: apps/v1
kind: Deployment
metadata: {name: second}
spec:
  selector: {matchLabels: {app: second}}
  template:
    metadata: {labels: {app: second}}
    spec:
      serviceAccountName: builder
      imagePullSecrets: $SECRETS
      nodeSelector: {example.com/gpu: present}
      containers:
        - name: main
          image: registry.example.com/operator:1.0
          env: [{name: ROLE, value: second}, {name: FIXED, value: "$FIXED"}]
END
}

second() {
  secrets='[]'
  kubectl create namespace operands
  kubectl create priorityclass operands --value=1
  kubectl label nodes --all example.com/seen=true
  if [ "$FIXED" = true ]; then
    secrets='[{name: copy}]'
    kubectl get secret regcred -o go-template='{{index .data ".dockerconfigjson" | base64decode}}' |
      kubectl create secret generic copy --namespace=operands \
        --type=kubernetes.io/dockerconfigjson --from-file=.dockerconfigjson=/dev/stdin
  fi
  kubectl apply --validate=false -f - <<END
apiVersion: batch/v1
kind: Job
metadata: {name: operand, namespace: operands, finalizers: [example.com/never]}
spec:
  template:
    spec:
      restartPolicy: Never
      imagePullSecrets: $secrets
      containers: [{name: main, image: "elsewhere.example.com/operand:1.0"}]
END
}

crashing() { echo "no GPU found, though the password is $PASSWORD" && exit 7; }

"$ROLE"
trap 'exit 0' TERM
sleep 2147483647 &
wait
