# kindpull adds the mounts, and whatever the node image asks for, before it gives this to kind.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  apiServerAddress: 127.0.0.1
  podSubnet: 10.244.0.0/16 # seal.sh names it too
  dnsSearch: [] # a sealed node can resolve none of the host's domains
nodes:
  - role: control-plane
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    featureGates:
      KubeletEnsureSecretPulledImages: true
    imagePullCredentialsVerificationPolicy: NeverVerifyPreloadedImages
    # The default limit on pulls fails pods that have good credentials.
    registryPullQPS: 0
    serializeImagePulls: false
    # A watched secret can be stale just after an edit.
    configMapAndSecretChangeDetectionStrategy: Get
    # Events are evidence, so they must not queue.
    eventRecordQPS: 1000
    eventBurst: 2000
    kubeAPIQPS: 1000
    kubeAPIBurst: 2000
    maxPods: 250
    # From 1.35 the kubelet refuses a cgroup v1 host unless told otherwise.
    failCgroupV1: false
  # A throwaway cluster needs neither durability nor leader election, and starts sooner without.
  # This has no apiVersion, so kind turns extraArgs into lists wherever it writes v1beta4.
  - |
    kind: ClusterConfiguration
    etcd:
      local:
        extraArgs:
          unsafe-no-fsync: "true"
    controllerManager:
      extraArgs:
        leader-elect: "false"
        kube-api-qps: "500"
        kube-api-burst: "1000"
    scheduler:
      extraArgs:
        leader-elect: "false"
