# What a probe adds to the plain pod, so that it is admitted wherever the workload's pods would be.
# It meets the "restricted" Pod Security Standard, and no taint evicts it.
pod:
  tolerations:
    - operator: Exists
  securityContext:
    runAsNonRoot: true
    runAsUser: 65534
    seccompProfile: {type: RuntimeDefault}
container:
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
# Only in a namespace with a quota, which may insist on these.
resources:
  requests: {cpu: "0", memory: "0"}
  limits: {cpu: 50m, memory: 16Mi}
