#!/bin/sh
# The reference driver's controller: for each DeviceGroup in its namespace it keeps one DaemonSet.
# manifests/driver sets its environment, and FAULTS there switches on the bugs.
set -u
export HOME=/tmp # kubectl's cache

fault() { case ",$FAULTS," in *",$1,"*) return 0 ;; esac && return 1; }

secret_list() {
  separator=''
  IFS=', '
  for secret in $1; do
    [ -z "$secret" ] || { printf '%s{"name": "%s"}' "$separator" "$secret" && separator=,; }
  done
}

daemon_set() {
  name=$1 uid=$2 priority=$3 secrets="$IMAGE_PULL_SECRETS,$4"
  policy=$IMAGE_PULL_POLICY tolerations=$TOLERATIONS context=$SECURITY_CONTEXT
  if fault dropSecrets; then secrets=''; fi
  if fault dropSettings; then policy='' tolerations='[]' context='{}'; fi
  if ! fault noDefaultPriority; then priority=${priority:-system-node-critical}; fi
  echo "
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: $name-daemon
  ownerReferences: [{apiVersion: gpu.kindpull.dev/v1, kind: DeviceGroup, name: $name, uid: $uid}]
spec:
  selector: {matchLabels: {app: $name-daemon}}
  template:
    metadata: {labels: {app: $name-daemon}}
    spec:
      priorityClassName: '$priority'
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      imagePullSecrets: [$(secret_list "$secrets")]
      nodeSelector: $NODE_SELECTOR
      tolerations: $tolerations
      securityContext: $context
      containers:
        - name: daemon
          image: '$DAEMON_IMAGE'
          imagePullPolicy: '$policy'
          command: [sh, -c, 'trap \"exit 0\" TERM; sleep 2147483647 & wait']"
}

reconcile() {
  if fault neverReconcile && kubectl get daemonset "$1-daemon" >/dev/null 2>&1; then
    echo "daemonset $1-daemon exists"
  else
    daemon_set "$@" | kubectl apply --server-side --force-conflicts --validate=false -f -
  fi
}

fields='{.metadata.name}|{.metadata.uid}|{.spec.priorityClassName}|'
fields=$fields'{.spec.global.additionalImagePullSecrets[*]}{"\n"}'
while :; do # a watch ends now and then, and starts again with a full list
  kubectl get devicegroups --watch -o jsonpath="$fields" |
    while IFS='|' read -r name uid priority secrets; do
      until reconcile "$name" "$uid" "$priority" "$secrets"; do sleep 1; done
    done
  sleep 1
done &
trap 'exit 0' TERM
wait
