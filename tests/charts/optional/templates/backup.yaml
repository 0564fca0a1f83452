apiVersion: batch/v1
kind: CronJob
metadata:
  name: optional-backup
spec:
  schedule: "0 3 1 1 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          {{- if .Values.fixed }}
          imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
          {{- end }}
          containers:
            - name: main
              image: registry.example.com/backup:1.0
