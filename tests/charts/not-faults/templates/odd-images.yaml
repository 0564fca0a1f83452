apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: fine-images
spec:
  selector:
    matchLabels: {app: fine-images}
  template:
    metadata:
      labels: {app: fine-images}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/pinned@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
        - name: sandbox
          image: registry.k8s.io/pause:3.10.1
        - name: port
          image: registry.example.com:8443/tool
        - name: hub
          image: redis:7
