apiVersion: v1
kind: ServiceAccount
metadata:
  name: lender
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: account-hidden
spec:
  selector:
    matchLabels: {app: account-hidden}
  template:
    metadata:
      labels: {app: account-hidden}
    spec:
      serviceAccountName: lender
      {{- if not .Values.fixed }}
      imagePullSecrets: [{name: leftover}]
      {{- end }}
      containers:
        - name: main
          image: registry.example.com/account:1.0
