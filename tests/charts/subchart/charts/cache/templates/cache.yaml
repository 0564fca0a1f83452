apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: child-cache
spec:
  serviceName: child-cache
  selector:
    matchLabels: {app: child-cache}
  template:
    metadata:
      labels: {app: child-cache}
    spec:
      {{- if .Values.fixed }}
      imagePullSecrets: {{ toJson .Values.global.imagePullSecrets }}
      {{- end }}
      containers:
        - name: main
          image: registry.example.com/cache:1.0
