apiVersion: apps/v1
kind: Deployment
metadata:
  name: parent-api
spec:
  selector:
    matchLabels: {app: parent-api}
  template:
    metadata:
      labels: {app: parent-api}
    spec:
      imagePullSecrets: {{ toJson .Values.global.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/parent:1.0
