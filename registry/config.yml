# Both registries read this. The private one turns passwords on through its environment.
version: 0.1
log:
  level: error # the access log goes to standard output whatever this says
storage:
  filesystem:
    rootdirectory: /var/lib/registry
  delete:
    enabled: true
  maintenance:
    uploadpurging:
      enabled: false
http:
  addr: :5000
