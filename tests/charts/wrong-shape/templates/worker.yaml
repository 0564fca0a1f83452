apiVersion: apps/v1
kind: Deployment
metadata:
  name: shape-worker
spec:
  selector:
    matchLabels: {app: shape-worker}
  template:
    metadata:
      labels: {app: shape-worker}
    spec:
      imagePullSecrets:
        {{- range .Values.imagePullSecrets }}
        {{- if $.Values.fixed }}
        - name: {{ .name }}
        {{- else }}
        - name: {{ . }}
        {{- end }}
        {{- end }}
      containers:
        - name: main
          image: registry.example.com/shape:1.0
