apiVersion: v1
kind: ServiceAccount
metadata:
  name: shape
imagePullSecrets:
  {{- range .Values.imagePullSecrets }}
  {{- if $.Values.fixed }}
  - name: {{ .name }}
  {{- else }}
  - {{ .name }}
  {{- end }}
  {{- end }}
