apiVersion: v1
kind: Secret
metadata:
  name: order-login
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: pre-install,post-delete
    helm.sh/hook-weight: "-1"
    {{- end }}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "robot", "password": "not-a-real-password-1"}}}'
