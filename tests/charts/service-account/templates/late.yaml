apiVersion: v1
kind: ServiceAccount
metadata:
  name: late
{{- if .Values.fixed }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: late
  annotations:
    helm.sh/hook: post-install
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
---
apiVersion: v1
kind: Pod
metadata:
  name: account-late
spec:
  serviceAccountName: late
  containers:
    - name: main
      image: registry.example.com/account:1.0
