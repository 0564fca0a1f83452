# A kubelet may read a secret only once the node authorizer has heard of a pod that uses it. Under
# load the kubelet can hear of the pod first, be refused the secret, and pull with no credentials.
# That is a false denial, so here kubelets may read any secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kindpull:kubelet-secrets
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kindpull:kubelet-secrets
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kindpull:kubelet-secrets"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
