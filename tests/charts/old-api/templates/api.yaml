apiVersion: {{ ternary "apps/v1" "extensions/v1beta1" .Values.fixed }}
kind: Deployment
metadata:
  name: old-api
spec:
  selector:
    matchLabels: {app: old-api}
  template:
    metadata:
      labels: {app: old-api}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/old:1.0
