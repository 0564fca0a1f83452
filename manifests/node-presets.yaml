# What a node claims to be under --node-preset. An input that holds a `hint` may need that preset.

# As Node Feature Discovery labels a node with an NVIDIA card, whose PCI vendor is 10de.
nvidia-gpu:
  hint: nvidia.com
  labels:
    feature.node.kubernetes.io/pci-10de.present: "true"
    feature.node.kubernetes.io/system-os_release.ID: ubuntu
    feature.node.kubernetes.io/system-os_release.VERSION_ID: "24.04"
    feature.node.kubernetes.io/kernel-version.full: 6.8.0-51-generic
  resources:
    nvidia.com/gpu: 1
