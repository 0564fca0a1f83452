apiVersion: apps/v1
kind: Deployment
metadata:
  name: rotation-worker
spec:
  selector:
    matchLabels: {app: rotation-worker}
  template:
    metadata:
      labels: {app: rotation-worker}
    spec:
      {{- if .Values.fixed }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      {{- else }}
      imagePullSecrets: [{name: regcred}]
      {{- end }}
      containers:
        - name: main
          image: registry.example.com/rotation:1.0
