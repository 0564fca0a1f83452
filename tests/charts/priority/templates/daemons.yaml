apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: priority-plugin
spec:
  selector:
    matchLabels: {app: priority-plugin}
  template:
    metadata:
      labels: {app: priority-plugin}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: system-node-critical
      containers:
        - name: main
          image: registry.example.com/priority:1.0
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: priority-monitor
spec:
  selector:
    matchLabels: {app: priority-monitor}
  template:
    metadata:
      labels: {app: priority-monitor}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      {{- if .Values.fixed }}
      priorityClassName: system-node-critical
      {{- end }}
      containers:
        - name: main
          image: registry.example.com/priority:1.0
