apiVersion: apps/v1
kind: Deployment
metadata:
  name: shape-api
spec:
  selector:
    matchLabels: {app: shape-api}
  template:
    metadata:
      labels: {app: shape-api}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/shape:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shape-web
spec:
  selector:
    matchLabels: {app: shape-web}
  template:
    metadata:
      labels: {app: shape-web}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/shape:1.0
