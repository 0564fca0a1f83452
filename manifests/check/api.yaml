# What a prediction needs to know of the API server, beyond the kubernetes client's models.
# tests/cluster/check/test_api_model.py compares all of it with a real one.

# Kinds that the client knows and an older cluster does not: the minor version that first serves them.
since:
  resource.k8s.io/v1: 34
  storage.k8s.io/v1/VolumeAttributesClass: 34
  admissionregistration.k8s.io/v1/MutatingAdmissionPolicy: 36
  admissionregistration.k8s.io/v1/MutatingAdmissionPolicyBinding: 36
  certificates.k8s.io/v1/ClusterTrustBundle: 37
  certificates.k8s.io/v1/PodCertificateRequest: 37
  resource.k8s.io/v1/DeviceTaintRule: 37
  storagemigration.k8s.io/v1: 37

# The client calls a quantity a string, but a number will do too.
quantities:
  V1CSIStorageCapacity: [capacity, maximumVolumeSize]
  V1CapacityRequestPolicy: [default, validValues]
  V1CapacityRequestPolicyRange: [max, min, step]
  V1CapacityRequirements: [requests]
  V1ContainerStatus: [allocatedResources]
  V1Counter: [value]
  V1DeviceCapacity: [value]
  V1DeviceRequestAllocationResult: [consumedCapacity]
  V1EmptyDirVolumeSource: [sizeLimit]
  V1LimitRangeItem: [default, defaultRequest, max, maxLimitRequestRatio, min]
  V1NodeStatus: [allocatable, capacity]
  V1Overhead: [podFixed]
  V1PersistentVolumeClaimStatus: [allocatedResources, capacity]
  V1PersistentVolumeSpec: [capacity]
  V1PodSpec: [overhead]
  V1ResourceFieldSelector: [divisor]
  V1ResourceQuotaSpec: [hard]
  V1ResourceQuotaStatus: [hard, used]
  V1ResourceRequirements: [limits, requests]
  V1VolumeResourceRequirements: [limits, requests]
  V2HPAScalingRules: [tolerance]
  V2MetricTarget: [averageValue, value]
  V2MetricValueStatus: [averageValue, value]

# The default ClusterRoles that may create workloads, or that gather such roles.
clusterRoles:
  - metadata: {name: cluster-admin}
    rules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"]}]
  - metadata: {name: admin}
    aggregationRule:
      clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}]
  - metadata: {name: edit, labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}}
    aggregationRule:
      clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}]
  - metadata: {name: view, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
    aggregationRule:
      clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}]
  - metadata:
      name: system:aggregate-to-edit
      labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
    rules:
      - {verbs: [create], apiGroups: [""], resources: [pods, replicationcontrollers]}
      - {verbs: [create], apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets]}
      - {verbs: [create], apiGroups: [batch], resources: [cronjobs, jobs]}
  - metadata: {name: "system:controller:cronjob-controller"}
    rules: [{verbs: [create], apiGroups: [batch], resources: [jobs]}]
  - metadata: {name: "system:controller:deployment-controller"}
    rules: [{verbs: [create], apiGroups: [apps], resources: [replicasets]}]
  - metadata: {name: "system:node"}
    rules: &pods [{verbs: [create], apiGroups: [""], resources: [pods]}]
  - {metadata: {name: "system:controller:daemon-set-controller"}, rules: *pods}
  - {metadata: {name: "system:controller:job-controller"}, rules: *pods}
  - {metadata: {name: "system:controller:persistent-volume-binder"}, rules: *pods}
  - {metadata: {name: "system:controller:replicaset-controller"}, rules: *pods}
  - {metadata: {name: "system:controller:replication-controller"}, rules: *pods}
  - {metadata: {name: "system:controller:statefulset-controller"}, rules: *pods}
