{{- $faults := list }}
{{- range $name, $on := .Values.faults }}{{ if $on }}{{ $faults = append $faults $name }}{{ end }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: controller}
  template:
    metadata:
      labels: {app: controller}
    spec:
      serviceAccountName: controller
      # Not 0: an old controller must have stopped before its successor starts.
      terminationGracePeriodSeconds: 5
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.controller.nodeSelector }}
      containers:
        - name: controller
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ quote .Values.imagePullPolicy }}
          env:
            - name: DAEMON_IMAGE
              value: {{ .Values.daemon.image | default .Values.image | quote }}
            - name: IMAGE_PULL_SECRETS
              value: {{ ternary "" (include "driver.secretNames" .) .Values.deviceGroup.create | quote }}
            - name: IMAGE_PULL_POLICY
              value: {{ quote .Values.daemon.imagePullPolicy }}
            - name: NODE_SELECTOR
              value: {{ toJson .Values.nodeSelector | quote }}
            - name: TOLERATIONS
              value: {{ toJson .Values.tolerations | quote }}
            - name: SECURITY_CONTEXT
              value: {{ toJson .Values.securityContext | quote }}
            - name: FAULTS
              value: {{ join "," $faults | quote }}
