apiVersion: apps/v1
kind: Deployment
metadata:
  name: first
spec:
  replicas: 0
  selector:
    matchLabels: {app: first}
  template:
    metadata:
      labels: {app: first}
    spec:
      serviceAccountName: builder
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {example.com/gpu: present}
      volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]
      initContainers:
        - name: wait
          image: busybox:1.37
      containers:
        - name: main
          image: registry.example.com/operator:1.0
          resources:
            limits: {example.com/gpu: 1}
          env:
            - {name: ROLE, value: {{ .Values.role | default "first" }}}
            - {name: FIXED, value: "{{ .Values.fixed }}"}
            - {name: SECRETS, value: {{ toJson .Values.imagePullSecrets | quote }}}
            - {name: PASSWORD, value: {{ .Values.password | default "" | quote }}}
