apiVersion: apps/v1
kind: Deployment
metadata:
  name: rotation-api
spec:
  selector:
    matchLabels: {app: rotation-api}
  template:
    metadata:
      labels: {app: rotation-api}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/rotation:1.0
