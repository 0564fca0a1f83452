# Where well-known kinds keep what decides a pull. A pod spec in its usual shape needs no entry.
#
# kinds      each kind, and the path of its root
# follow     a field that names another object, and that object's kinds. The object's spec is read
#            as if it stood in that field.
# aliases    other names that such a field may know it by
# parent     a label that names another object, and its kind. Its spec is read as `parent`.
# objects    whole objects that are created, once ${NAME} is replaced from `parameters`
# pods       `at` is read as a pod spec. The rest says what differs from one:
#   images           more images, each beside its own pull policy
#   policy           the pull policy of those that have none
#   secrets          lists that are joined, in place of imagePullSecrets
#   secretsAreNames  they hold names, and not {name: ...}
#   account          in place of serviceAccountName
#   ownAccount       with none named, the controller makes one: the object's name and this suffix
#   undecided        secrets may also come from elsewhere, so a denial is no verdict
#   mayLend          the same, if one of these speaks of pull secrets
#   unless           there is no such pod if one of these is there, or with `=` has that value
#   unlessFollowed   judged only as a part of the objects that name this one, if there are any
# defaults   what the controller's ConfigMap gives each pod. Its values are read as YAML.
#   configMap        a glob for its name
#   root             where in its data the other paths start
#   secrets          for a pod that lists none
#   joins            they are added to a pod's own too
#   account          for a pod that names none
#   mayLend          as above
#   onePerCluster    a namesake that sets none of these is another project's
# release    it stands for a chart or a folder. `at` holds their `chart` name or `path`.
# noPods     what looks like a pod spec in it is a pattern, a patch or a chart's values
#
# A path counts from `at`, or from the root after a `/`. `*` is each item or value, `**` any
# depth, `[a=b]` the items whose a is b, and `[a=.b]` those whose a is the b of `at`. Of `x | y`,
# the first that is there counts.

# Argo Rollouts
- group: argoproj.io
  kinds: {Rollout: spec}
  pods: [{at: template.spec}]
- group: argoproj.io
  kinds: {Experiment: spec}
  pods: [{at: templates.*.template.spec}]
- group: argoproj.io
  kinds: {AnalysisRun: spec, AnalysisTemplate: spec, ClusterAnalysisTemplate: spec}
  pods: [{at: metrics.*.provider.job.spec.template.spec}]

# Argo Workflows. A template that is called through templateRef has its caller's secrets.
- group: argoproj.io
  kinds:
    Workflow: spec
    CronWorkflow: spec.workflowSpec
    WorkflowTemplate: spec
    ClusterWorkflowTemplate: spec
  follow:
    workflowTemplateRef: [WorkflowTemplate, ClusterWorkflowTemplate]
    templateRef: [WorkflowTemplate, ClusterWorkflowTemplate]
  defaults:  # config/controller.go and workflow/util/merge.go
    configMap: "*workflow-controller-configmap"  # its chart puts the release's name first
    root: config.workflowDefaults.spec | workflowDefaults.spec
    secrets: imagePullSecrets
    joins: true
    account: templateDefaults.serviceAccountName | serviceAccountName
    mayLend: podSpecPatch
  pods:
    - at: ["**.templates.*", "**.templateDefaults", "**.inline"]
      images: [container.image, script.image, sidecars.*.image, containerSet.containers.*.image]
      secrets: [/imagePullSecrets, /workflowTemplateRef.imagePullSecrets]
      account: >-
        serviceAccountName | /templateDefaults.serviceAccountName | /serviceAccountName
        | /workflowTemplateRef.serviceAccountName
      mayLend: [podSpecPatch, /podSpecPatch, /workflowTemplateRef.podSpecPatch]
      unlessFollowed: true

- group: serving.knative.dev
  kinds: {Service: spec.template, Configuration: spec.template, Revision: .}
  pods: [{at: spec}]

- group: serving.kserve.io
  kinds: {InferenceService: spec}
  follow:
    runtime: [ServingRuntime, ClusterServingRuntime]
    modelFormat: [ServingRuntime, ClusterServingRuntime]
  pods:
    - at: [predictor, canary.*.predictor]
      secrets:
        - imagePullSecrets
        - model.runtime.imagePullSecrets | model.runtime | model.modelFormat.imagePullSecrets
      images:
        - >-
          model.image | model.runtime.containers.*.image
          | model.modelFormat.containers.*.image
        - huggingface.image
        - lightgbm.image
        - onnx.image
        - paddle.image
        - pmml.image
        - pytorch.image
        - sklearn.image
        - tensorflow.image
        - triton.image
        - xgboost.image
    - {at: explainer, images: [art.image]}
    - {at: [transformer, predictor.workerSpec]}
- group: serving.kserve.io
  kinds: {ServingRuntime: spec, ClusterServingRuntime: spec}
  aliases: supportedModelFormats.*.name
  pods: [{at: ., undecided: true, unlessFollowed: true}, {at: workerSpec, undecided: true}]

- group: ray.io
  kinds: {RayCluster: spec, RayService: spec.rayClusterConfig}
  pods:
    - at: headGroupSpec.template.spec
      images: [/autoscalerOptions.image, /historyServerOptions.collectorOptions.image]
    - at: workerGroupSpecs.*.template.spec
      images: [/historyServerOptions.collectorOptions.image]
- group: ray.io
  kinds: {RayJob: spec, RayCronJob: spec.jobTemplate}
  pods:
    - at: rayClusterSpec.headGroupSpec.template.spec
      images:
        - /rayClusterSpec.autoscalerOptions.image
        - /rayClusterSpec.historyServerOptions.collectorOptions.image
    - at: rayClusterSpec.workerGroupSpecs.*.template.spec
      images: [/rayClusterSpec.historyServerOptions.collectorOptions.image]
    # The submitter's default pod has the head's image, and none of the head's secrets.
    - at: .
      images: [rayClusterSpec.headGroupSpec.template.spec.containers.0.image]
      secrets: [submitterPodTemplate.spec.imagePullSecrets]
      unless:
        - submitterPodTemplate
        - submissionMode=HTTPMode
        - submissionMode=InteractiveMode
        - submissionMode=SidecarMode

# Kubeflow
- group: kubeflow.org
  kinds:
    JAXJob: spec.jaxReplicaSpecs
    MPIJob: spec.mpiReplicaSpecs
    PaddleJob: spec.paddleReplicaSpecs
    PyTorchJob: spec.pytorchReplicaSpecs
    TFJob: spec.tfReplicaSpecs
    XGBoostJob: spec.xgbReplicaSpecs
  pods: [{at: "*.template.spec"}]
- group: trainer.kubeflow.org
  kinds: {TrainJob: spec}
  follow: {runtimeRef: [TrainingRuntime, ClusterTrainingRuntime]}
  pods:
    - at: trainer
      images: [image]
      secrets:
        - /runtimeRef.template.spec.replicatedJobs.[name=node].template.spec.template.spec.imagePullSecrets
        - /runtimePatches.*.trainingRuntimeSpec.template.spec.replicatedJobs.[name=node].template.spec.template.spec.imagePullSecrets
      undecided: true
    - at: runtimeRef.template.spec.replicatedJobs.*.template.spec.template.spec
      mayLend: [/runtimePatches, /podTemplateOverrides, /podSpecOverrides]
- group: trainer.kubeflow.org
  kinds: {TrainingRuntime: spec, ClusterTrainingRuntime: spec}
  pods: [{at: template.spec.replicatedJobs.*.template.spec.template.spec, unlessFollowed: true}]
- group: sparkoperator.k8s.io
  kinds: {SparkApplication: spec, ScheduledSparkApplication: spec.template}
  pods:
    - at: [driver, executor]
      images: [image | /image, sidecars.*.image]
      policy: /imagePullPolicy
      secrets: [/imagePullSecrets]
      secretsAreNames: true
      account: serviceAccount | template.spec.serviceAccountName
      mayLend: [template, /sparkConf]

# Tekton. Only a run has secrets.
- group: tekton.dev
  kinds: {TaskRun: spec}
  follow: {taskRef: [Task], ref: [StepAction]}
  defaults: &tekton  # pkg/apis/config/default.go and pkg/apis/pipeline/pod/template.go
    configMap: config-defaults
    secrets: default-pod-template.imagePullSecrets
    account: default-service-account
    onePerCluster: true  # Knative has a config-defaults too
  pods:
    - at: [taskSpec, taskRef]
      images: [steps.*.image, steps.*.ref.image, sidecars.*.image, stepTemplate.image]
      secrets: [/podTemplate.imagePullSecrets]
      account: /serviceAccountName
- group: tekton.dev
  kinds: {PipelineRun: spec}
  follow: {pipelineRef: [Pipeline], taskRef: [Task], ref: [StepAction]}
  defaults: *tekton
  pods:
    - at: [pipelineSpec.tasks.*, pipelineSpec.finally.*, pipelineRef.tasks.*, pipelineRef.finally.*]
      images:
        - taskSpec.steps.*.image | taskRef.steps.*.image
        - taskSpec.steps.*.ref.image | taskRef.steps.*.ref.image
        - taskSpec.sidecars.*.image | taskRef.sidecars.*.image
        - taskSpec.stepTemplate.image | taskRef.stepTemplate.image
      secrets:
        - >-
          /taskRunSpecs.[pipelineTaskName=.name].podTemplate.imagePullSecrets
          | /taskRunSpecs.[pipelineTaskName=.name].taskPodTemplate.imagePullSecrets
          | /taskRunTemplate.podTemplate.imagePullSecrets | /podTemplate.imagePullSecrets
      account: >-
        /taskRunSpecs.[pipelineTaskName=.name].serviceAccountName
        | /taskRunSpecs.[pipelineTaskName=.name].taskServiceAccountName
        | /taskRunTemplate.serviceAccountName | /serviceAccountName
- group: tekton.dev
  kinds: {Task: spec, Pipeline: spec, StepAction: spec}
  pods:
    - at: [., tasks.*.taskSpec, finally.*.taskSpec]
      images: [image, steps.*.image, sidecars.*.image, stepTemplate.image]
      undecided: true
      unlessFollowed: true

- group: keda.sh
  kinds: {ScaledJob: spec}
  pods: [{at: jobTargetRef.template.spec}]

- group: monitoring.coreos.com
  kinds: {Prometheus: spec, PrometheusAgent: spec, Alertmanager: spec, ThanosRuler: spec}
  pods: [{at: ., images: [image | baseImage, thanos.image | thanos.baseImage], policy: imagePullPolicy}]

# CloudNativePG
- group: postgresql.cnpg.io
  kinds: {Cluster: spec}
  follow: {imageCatalogRef: [ImageCatalog, ClusterImageCatalog]}
  pods:
    - at: .
      images:
        - imageName | imageCatalogRef.images.[major=.imageCatalogRef.major].image
        - postgresql.extensions.*.image.reference
      policy: imagePullPolicy
      ownAccount: ""
- group: postgresql.cnpg.io
  kinds: {Pooler: spec}
  pods:
    - at: .
      images:
        - pgbouncer.image
        - template.spec.containers.*.image
        - template.spec.initContainers.*.image
      secrets: [template.spec.imagePullSecrets]
      ownAccount: ""

# Strimzi
- group: kafka.strimzi.io
  kinds: {Kafka: spec}
  pods:
    - &strimzi
      at: cruiseControl
      images: [image]
      secrets: [template.pod.imagePullSecrets]
      ownAccount: -cruise-control
    - {<<: *strimzi, at: kafkaExporter, ownAccount: -kafka-exporter}
    - <<: *strimzi
      at: entityOperator
      images: [topicOperator.image, userOperator.image]
      ownAccount: -entity-operator
    - <<: *strimzi
      at: kafka
      images: [image, brokerRackInitImage]
      ownAccount: -kafka
      unlessFollowed: true
- group: kafka.strimzi.io
  kinds: {KafkaNodePool: spec}
  parent: {strimzi.io/cluster: Kafka}
  pods:
    - at: .
      images: [parent.kafka.image, parent.kafka.brokerRackInitImage]
      # A pool's pod template replaces its cluster's, even if it lists no secret.
      secrets:
        - template.pod.imagePullSecrets | template.pod | parent.kafka.template.pod.imagePullSecrets
      ownAccount: -kafka
- group: kafka.strimzi.io
  kinds: {KafkaConnect: spec}
  pods:
    - <<: *strimzi
      at: .
      images: [build.output.image | image, clientRackInitImage]
      ownAccount: -connect
- group: kafka.strimzi.io
  kinds: {KafkaMirrorMaker2: spec}
  pods: [{<<: *strimzi, at: ., images: [image, clientRackInitImage], ownAccount: -mirrormaker2}]
- group: kafka.strimzi.io
  kinds: {KafkaBridge: spec}
  pods: [{<<: *strimzi, at: ., images: [image, clientRackInitImage], ownAccount: -bridge}]

# OpenShift
- group: apps.openshift.io
  kinds: {DeploymentConfig: spec}
  pods: [{at: template.spec}]
- group: template.openshift.io
  kinds: {Template: .}
  objects: objects.*

- group: ""
  kinds: {PodTemplate: .}
  pods: [{at: template.spec}]

# Flux, Argo CD and k3s
- group: helm.toolkit.fluxcd.io
  kinds: {HelmRelease: spec}
  release: {at: [chart.spec, chartRef], chart: chart | name}
  noPods: true
- group: kustomize.toolkit.fluxcd.io
  kinds: {Kustomization: spec}
  release: {at: ., path: path}
  noPods: true
- group: argoproj.io
  kinds: {Application: spec, ApplicationSet: spec.**.template.spec}  # a generator may have its own
  release: {at: [source, sources.*], chart: chart, path: path}
  noPods: true
- group: fluxcd.controlplane.io
  kinds: {ResourceSet: spec}
  release: {at: ., chart: chart}
- group: helm.cattle.io
  kinds: {HelmChart: spec}
  release: {at: ., chart: chart}
  noPods: true

- group: kyverno.io
  kinds: {Policy: spec, ClusterPolicy: spec}
  noPods: true
