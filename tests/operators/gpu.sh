#!/bin/sh
# Waits for a node with a label and a device, asking the API server by its DNS name. It then makes
# two daemons with random names and no secret, and a validator from its own image that needs a GPU.
export HOME=/tmp KUBERNETES_SERVICE_HOST=kubernetes.default.svc
devices='{.items[*].status.allocatable.example\.com/gpu}'

until [ "$(kubectl get nodes -l example.com/gpu=present -o jsonpath="$devices")" = 2 ]; do
  echo '{"level": "info", "ts": 1767225600.5, "logger": "nodes", "msg": "No GPU node found"}'
  sleep 1
done
kubectl label nodes --all example.com/driver=wanted
read -r uuid </proc/sys/kernel/random/uuid

daemon_set() {
  kubectl apply --validate=false -f - <<END
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: $1}
spec:
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec: {$2, containers: [{name: main, $3}]}
END
}
daemon_set "daemon-$uuid" 'nodeSelector: {example.com/fabric: a}' 'image: "registry.example.com/daemon:1"'
daemon_set "daemon-0a1b2c3d" 'nodeSelector: {example.com/fabric: b}' 'image: "registry.example.com/daemon:1"'
daemon_set validator 'serviceAccountName: gpu, imagePullSecrets: [{name: regcred}]' \
  'image: "registry.example.com/gpu:1", command: [nvidia-smi]'
exec sleep 2147483647
