apiVersion: v1
kind: ServiceAccount
metadata:
  name: carrier
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fine-account
spec:
  selector:
    matchLabels: {app: fine-account}
  template:
    metadata:
      labels: {app: fine-account}
    spec:
      serviceAccountName: carrier
      containers:
        - name: main
          image: registry.example.com/fine:1.0
