#!/bin/sh
# Defines its own kinds and makes one pod at once. Only its log shows that another is to come.
export HOME=/tmp
kubectl run first --image=registry.example.com/first:1 \
  --overrides='{"spec": {"imagePullSecrets": [{"name": "regcred"}]}}'
for step in reading sorting weighing planning testing signing packing sending waiting looking; do
  echo "$step"
  sleep 1
done

for kind in Order Task; do
  plural=$([ $kind = Order ] && echo orders || echo tasks)
  kubectl apply --validate=false -f - <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $plural.slow.example.com}
spec:
  group: slow.example.com
  scope: Namespaced
  names: {kind: $kind, plural: $plural}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
END
done
until kubectl get orders/one; do sleep 0.5; done
kubectl run second --image=registry.example.com/second:1
# The account gets its secret too late for the pod that is there already.
kubectl create serviceaccount late
kubectl run early --image=registry.example.com/early:1 --overrides='{"spec": {"serviceAccountName": "late"}}'
kubectl patch serviceaccount late -p '{"imagePullSecrets": [{"name": "regcred"}]}'
kubectl apply --validate=false -f - <<END
apiVersion: slow.example.com/v1
kind: Task
metadata: {name: third}
spec: {containers: [{image: "registry.example.com/third:1"}]}
END
exec sleep 2147483647
