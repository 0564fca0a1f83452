apiVersion: apps/v1
kind: Deployment
metadata:
  name: misplaced-field
spec:
  selector:
    matchLabels: {app: misplaced-field}
  template:
    metadata:
      labels: {app: misplaced-field}
    spec:
      containers:
        - name: main
          image: registry.example.com/misplaced:1.0
      {{- if .Values.fixed }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      {{- else }}
          imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      {{- end }}
