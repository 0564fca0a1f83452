# The reference driver's controller answers this with the DaemonSet "gpus-daemon".
apiVersion: gpu.kindpull.dev/v1
kind: DeviceGroup
metadata:
  name: gpus
spec: {}
