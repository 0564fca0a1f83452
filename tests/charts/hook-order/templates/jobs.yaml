apiVersion: batch/v1
kind: Job
metadata:
  name: order-account
  annotations:
    helm.sh/hook: pre-install
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: order
      containers:
        - name: main
          image: registry.example.com/order:1.0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: order-secret
  annotations:
    helm.sh/hook: pre-install
spec:
  template:
    spec:
      restartPolicy: Never
      imagePullSecrets: [{name: order-login}]
      containers:
        - name: main
          image: registry.example.com/order:1.0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: order-gone
  annotations:
    helm.sh/hook: post-delete
spec:
  template:
    spec:
      restartPolicy: Never
      imagePullSecrets: [{name: order-login}]
      containers:
        - name: main
          image: registry.example.com/order:1.0
