apiVersion: v1
kind: Pod
metadata:
  name: tested-{{ randAlpha 5 | lower }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  {{- if .Values.fixed }}
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  {{- end }}
  containers:
    - name: main
      image: busybox
