# The kinds of which a controller makes a Secret. Paths are written as in kinds.yaml, and count from
# the kind's root, or from the whole object after a `/`. A condition is a path that must be there,
# or `path=value`, or `path!=value`.
#
# kinds           each kind, and the path of its root
# name, type      those of the Secret. With no type it is Opaque.
# annotations     those of the Secret
# namespaces      the names of the namespaces that get it, in place of the object's own
# selectors       label selectors for more of them
# keys            the Secret's keys: names, or mappings that have them
# anyKey          if this is there, only the store knows the keys
# templates       a mapping of more keys, each to a Go template
# templateText    the field that holds the template, if each is a mapping
# anyTemplate     if this is there, templates from elsewhere may give any key
# templatesAlone  on this condition, templates take the place of `keys` and `anyKey`
# takesOver       it changes a Secret that the input writes only on one of these conditions
# stops           `when` it makes no Secret, `why`, and the `fix`
#   unlessWritten   it still fills in a Secret that the input writes
# sealed          it can be decrypted only under the `name` and `namespace` that it was sealed for
#   anyName         unless one of these annotations of the object is "true"
#   anyNamespace    the same for the namespace

# bitnami-labs/sealed-secrets: pkg/apis/sealedsecrets/v1alpha1/sealedsecret_expansion.go.
# kubeseal copies the Secret's metadata into the template, which an overlay leaves as it is.
- group: bitnami.com
  kinds: {SealedSecret: spec}
  name: /metadata.name
  type: template.type
  annotations: template.metadata.annotations
  keys: encryptedData
  templates: template.data
  sealed:
    name: template.metadata.name
    namespace: template.metadata.namespace
    anyName: [sealedsecrets.bitnami.com/namespace-wide, sealedsecrets.bitnami.com/cluster-wide]
    anyNamespace: [sealedsecrets.bitnami.com/cluster-wide]

# external-secrets/external-secrets: pkg/controllers/externalsecret and clusterexternalsecret
- &external
  group: external-secrets.io
  kinds: {ExternalSecret: spec}
  name: target.name | /metadata.name
  type: target.template.type
  # A template hides the object's own annotations, even if it has none.
  annotations: target.template.metadata.annotations | target.template | /metadata.annotations
  keys: data.*.secretKey
  anyKey: dataFrom
  templates: target.template.data
  anyTemplate: target.template.templateFrom
  templatesAlone: target.template.mergePolicy!=Merge
  stops:
    - when: target.creationPolicy=None
      why: its creationPolicy is None
      fix: Set its creationPolicy to Owner.
    - when: target.creationPolicy=Merge
      unlessWritten: true
      why: its creationPolicy is Merge, which only fills in a Secret that exists
      fix: Set its creationPolicy to Owner, or define the Secret too.
- <<: *external
  kinds: {ClusterExternalSecret: spec.externalSecretSpec}
  name: target.name | /spec.externalSecretName | /metadata.name
  annotations: >-
    target.template.metadata.annotations | target.template
    | /spec.externalSecretMetadata.annotations
  namespaces: /spec.namespaces.*
  selectors: [/spec.namespaceSelectors.*, /spec.namespaceSelector]

# hashicorp/vault-secrets-operator: api/v1beta1/common.go and helpers/secrets.go
- group: secrets.hashicorp.com
  kinds:
    VaultStaticSecret: spec.destination
    VaultDynamicSecret: spec.destination
    HCPVaultSecretsApp: spec.destination
  name: name
  type: type
  annotations: annotations
  anyKey: .
  templates: transformation.templates
  templateText: text
  anyTemplate: transformation.transformationRefs
  templatesAlone: transformation.excludes.*=.*
  takesOver: [create!=true, overwrite=true]
  stops:
    - when: create!=true
      unlessWritten: true
      why: without destination.create it only fills in a Secret that exists
      fix: Set its destination.create to true, or define the Secret too.
