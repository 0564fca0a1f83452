# The plugin and the controller run this. Its default command must be registry/images/controller.sh.
image: registry.example.com/gpu/driver:1.0
imagePullPolicy: Always
imagePullSecrets: [] # of {name: ...}

# These are for the plugin, and the controller passes them on to each daemon.
nodeSelector: {}
tolerations: []
securityContext: {}

controller:
  nodeSelector: {}

daemon:
  image: "" # the same as the plugin's, unless set
  imagePullPolicy: IfNotPresent

# The chart can write a DeviceGroup itself. It then hands the daemon its secrets
# through that resource, and not through the controller's environment.
deviceGroup:
  create: false

faults:
  dropSecrets: false # the controller leaves the pull secrets off the daemon
  dropSettings: false # it leaves off the pull policy, tolerations and security context
  neverReconcile: false # it returns an existing DaemonSet unchanged
  noDefaultPriority: false # it gives no priority class to a daemon whose DeviceGroup names none
  misnamedSecretField: false # the chart's DeviceGroup has a field that the CRD lacks
