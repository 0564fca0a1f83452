# The plugin and the daemon behind sandbox.daemonset(). Their pod spec is pod.yaml's.
apiVersion: apps/v1
kind: DaemonSet
metadata: {}
spec:
  selector:
    matchLabels: &labels {}
  template:
    metadata:
      labels: *labels
