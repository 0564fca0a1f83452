apiVersion: apps/v1
kind: Deployment
metadata:
  name: fine-public
spec:
  selector:
    matchLabels: {app: fine-public}
  template:
    metadata:
      labels: {app: fine-public}
    spec:
      containers:
        - name: main
          image: public.example.com/tool:1.0
