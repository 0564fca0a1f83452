{{- if .Values.hook }}
apiVersion: batch/v1
kind: Job
metadata:
  generateName: make-secret-
  annotations:
    helm.sh/hook: post-install
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: builder
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: main
          image: registry.example.com/operator:1.0
          env: [{name: HOME, value: /tmp}]
          command: [sh, -c]
          args:
            - >-
              kubectl create quota few --hard=limits.cpu=1,limits.memory=1Gi --namespace=kube-public &&
              kubectl create secret docker-registry from-hook --namespace=kube-public
              --docker-server=tools.example.com --docker-username=hook --docker-password=throwaway
---
apiVersion: v1
kind: Pod
metadata:
  name: after-hook
  namespace: kube-public
spec:
  imagePullSecrets: [{name: from-hook}]
  containers:
    - name: main
      image: tools.example.com/after-hook:1.0
{{- end }}
