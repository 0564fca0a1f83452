apiVersion: v1
kind: Secret
metadata:
  name: two-logins
type: kubernetes.io/dockerconfigjson
stringData:
  {{- if .Values.fixed }}
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "robot", "password": "not-a-real-password-2"}, "tools.example.com": {"username": "robot", "password": "not-a-real-password-3"}}}'
  {{- else }}
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "robot", "password": "not-a-real-password-2"}}}'
  {{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: typed-login
type: {{ ternary "kubernetes.io/dockerconfigjson" "Opaque" .Values.fixed }}
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "robot", "password": "not-a-real-password-2"}}}'
