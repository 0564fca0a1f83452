fixed: false
imagePullSecrets: []
exporter:
  enabled: false
