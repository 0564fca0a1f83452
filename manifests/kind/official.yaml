# What the kind config needs for a node image that kindpull did not build.
containerdConfigPatches:
  - |
    [plugins."io.containerd.grpc.v1.cri"]
      # Otherwise no pod starts on a host that lacks CAP_SYS_RESOURCE, as some CI machines do.
      restrict_oom_score_adj = true
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = "/etc/containerd/certs.d"
