global:
  imagePullSecrets: []
