# What a kubelet needs to give a credential provider the token of a pod's ServiceAccount. The node
# authorizer would allow the last two, but can lag behind a new pod, as it can for secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kindpull:credential-provider
rules:
  - {apiGroups: [""], resources: [registry.kindpull.test], verbs: [request-serviceaccounts-token-audience]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kindpull:credential-provider
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kindpull:credential-provider"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
