apiVersion: apps/v1
kind: Deployment
metadata:
  name: hook-api
spec:
  selector:
    matchLabels: {app: hook-api}
  template:
    metadata:
      labels: {app: hook-api}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/hook:1.0
