apiVersion: apps/v1
kind: Deployment
metadata:
  name: tested-api
spec:
  selector:
    matchLabels: {app: tested-api}
  template:
    metadata:
      labels: {app: tested-api}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/tested:1.0
