apiVersion: v1
kind: ServiceAccount
metadata:
  name: order
  annotations:
    {{- if .Values.fixed }}
    helm.sh/hook: pre-install,post-delete
    helm.sh/hook-weight: "-1"
    {{- end }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
