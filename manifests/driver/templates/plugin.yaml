apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: plugin
spec:
  selector:
    matchLabels: {app: plugin}
  template:
    metadata:
      labels: {app: plugin}
    spec:
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext: {{ toJson .Values.securityContext }}
      containers:
        - name: plugin
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ quote .Values.imagePullPolicy }}
          command: [sh, -c, "trap 'exit 0' TERM; sleep 2147483647 & wait"]
