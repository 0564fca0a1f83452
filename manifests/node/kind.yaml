# What the kind config needs for the node image that kindpull builds.
networking:
  disableDefaultCNI: true # see root/usr/local/bin/pod-network
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    cgroupDriver: cgroupfs
    cgroupRoot: /
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns]
  # Given the tag of Debian's etcd, kubeadm passes it only the flags that it knows.
  # The control plane runs the node's own binaries, which spares each boot a 220 MB import.
  - |
    kind: ClusterConfiguration
    etcd:
      local:
        imageTag: 3.5.16-0
    apiServer: &binaries
      extraVolumes:
        - {name: binaries, hostPath: /usr/local/bin, mountPath: /usr/local/bin, readOnly: true}
    controllerManager: *binaries
    scheduler: *binaries
