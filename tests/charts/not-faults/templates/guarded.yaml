apiVersion: v1
kind: Namespace
metadata:
  name: guarded
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: one-pod
  namespace: guarded
spec:
  hard: {pods: "1", limits.cpu: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fine-guarded
  namespace: guarded
spec:
  selector:
    matchLabels: {app: fine-guarded}
  template:
    metadata:
      labels: {app: fine-guarded}
    spec:
      containers:
        - name: main
          image: public.example.com/tool:1.0
