# Asks a webhook's server about one pod, to learn whether it answers. The server's own hook cannot
# tell: it may ignore failures, or select nothing that kindpull has.
#
# kindpull adds the server's clientConfig to the first hook. The second always fails, which shows
# that the first was called and has passed. The name puts both before every other mutating hook.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: 0-kindpull-canary
webhooks:
  - &hook
    name: server.kindpull.dev
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 3
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  - <<: *hook
    name: passed.kindpull.dev
    clientConfig:
      service: {namespace: kube-system, name: kindpull-no-such-service}
