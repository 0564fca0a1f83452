apiVersion: apps/v1
kind: Deployment
metadata:
  name: fine-gpu
spec:
  replicas: 0
  selector:
    matchLabels: {app: fine-gpu}
  template:
    metadata:
      labels: {app: fine-gpu}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      runtimeClassName: nvidia
      priorityClassName: made-elsewhere
      nodeSelector: {example.com/gpu: present}
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]
      containers:
        - name: main
          image: registry.example.com/gpu:1.0
          resources:
            limits: {example.com/gpu: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: fine-gpu-pod
spec:
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  runtimeClassName: nvidia
  priorityClassName: made-elsewhere
  nodeSelector: {example.com/gpu: present}
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]
  containers:
    - name: main
      image: registry.example.com/gpu:1.0
      resources:
        limits: {example.com/gpu: 1}
