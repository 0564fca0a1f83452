fixed: false
imagePullSecrets: []
