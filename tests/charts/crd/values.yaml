fixed: false
pullSecrets: []
