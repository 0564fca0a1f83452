{{- if .Values.exporter.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: optional-exporter
spec:
  selector:
    matchLabels: {app: optional-exporter}
  template:
    metadata:
      labels: {app: optional-exporter}
    spec:
      {{- if .Values.fixed }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      {{- end }}
      containers:
        - name: main
          image: registry.example.com/exporter:1.0
{{- end }}
