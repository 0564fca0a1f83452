apiVersion: apps/v1
kind: Deployment
metadata:
  name: namespace-agent
  namespace: {{ ternary .Release.Namespace "agents" .Values.fixed }}
spec:
  selector:
    matchLabels: {app: namespace-agent}
  template:
    metadata:
      labels: {app: namespace-agent}
    spec:
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/agent:1.0
