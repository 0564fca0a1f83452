{{- if .Values.deviceGroup.create }}
apiVersion: gpu.kindpull.dev/v1
kind: DeviceGroup
metadata:
  name: gpus
spec:
  global:
    {{- if .Values.faults.misnamedSecretField }}
    imagesPullSecret: {{ include "driver.secretNames" . | quote }}
    {{- else }}
    additionalImagePullSecrets: {{ include "driver.secretNames" . | splitList "," | compact | toJson }}
    {{- end }}
{{- end }}
