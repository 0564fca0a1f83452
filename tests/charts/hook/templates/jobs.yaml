{{- range list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "pre-delete" "post-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hook-{{ . }}
  annotations:
    helm.sh/hook: {{ . }}
spec:
  template:
    spec:
      restartPolicy: Never
      {{- if $.Values.fixed }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      {{- end }}
      containers:
        - name: main
          image: registry.example.com/hook:1.0
{{- end }}
