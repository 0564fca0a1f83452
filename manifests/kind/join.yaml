apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  file:
    kubeConfigPath: /kind/join.kubeconfig
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
patches:
  directory: /kind/join-patches
skipPhases: [preflight]
