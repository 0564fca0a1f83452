apiVersion: apps/v1
kind: Deployment
metadata:
  name: misplaced-entry
spec:
  selector:
    matchLabels: {app: misplaced-entry}
  template:
    metadata:
      labels: {app: misplaced-entry}
    spec:
      containers:
        - name: main
          image: registry.example.com/misplaced:1.0
      {{- if .Values.fixed }}
      imagePullSecrets:
      {{- end }}
      {{- range .Values.imagePullSecrets }}
        - name: {{ .name }}
      {{- end }}
