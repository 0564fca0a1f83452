apiVersion: apps/v1
kind: Deployment
metadata:
  name: second-init
spec:
  selector:
    matchLabels: {app: second-init}
  template:
    metadata:
      labels: {app: second-init}
    spec:
      imagePullSecrets: [{name: two-logins}]
      initContainers:
        - name: migrate
          image: tools.example.com/migrate:1.0
      containers:
        - name: main
          image: registry.example.com/second:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: second-opaque
spec:
  selector:
    matchLabels: {app: second-opaque}
  template:
    metadata:
      labels: {app: second-opaque}
    spec:
      imagePullSecrets: [{name: typed-login}]
      containers:
        - name: main
          image: registry.example.com/second:1.0
