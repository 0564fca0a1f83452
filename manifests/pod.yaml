# The pod behind sandbox.pod() and every probe. It stops at once and needs nothing but its image.
apiVersion: v1
kind: Pod
metadata: {}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 0
