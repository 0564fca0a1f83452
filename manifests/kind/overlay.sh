#!/bin/sh
# Reconcile --node-binaries with a node image of another version. It runs before each kubelet.
set -eu

# kubeadm writes this flag until 1.34, and the kubelet refuses it from 1.35.
sed -i 's/ *--pod-infra-container-image=[^ "]*//' /var/lib/kubelet/kubeadm-flags.env

# Another kubeadm asks for other tags than the node has, and a sealed node cannot fetch them.
[ -e /kind/images-tagged ] && exit 0
images() { ctr --namespace=k8s.io images "$@"; }
present=$(images list --quiet)
for wanted in $(kubeadm config images list --config=/kind/kubeadm.conf); do
  have=$(echo "$present" | grep -E -m1 "^${wanted%:*}(-[a-z0-9]+)?:") || continue
  echo "$present" | grep -qxF "$wanted" || images tag "$have" "$wanted"
done
touch /kind/images-tagged
