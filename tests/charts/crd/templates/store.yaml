apiVersion: example.com/v1
kind: Store
metadata:
  name: crd-store
spec:
  {{- if .Values.fixed }}
  replicas: 1
  pullSecrets: {{ toJson .Values.pullSecrets }}
  {{- else }}
  replica: 1
  imagesPullSecret: {{ toJson .Values.pullSecrets }}
  {{- end }}
