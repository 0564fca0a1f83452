apiVersion: apps/v1
kind: Deployment
metadata:
  name: fine-dangling
spec:
  selector:
    matchLabels: {app: fine-dangling}
  template:
    metadata:
      labels: {app: fine-dangling}
    spec:
      imagePullSecrets: {{ prepend .Values.imagePullSecrets (dict "name" "long-gone") | toJson }}
      containers:
        - name: main
          image: registry.example.com/fine:1.0
