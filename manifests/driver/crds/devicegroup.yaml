apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devicegroups.gpu.kindpull.dev
spec:
  group: gpu.kindpull.dev
  scope: Namespaced
  names: {kind: DeviceGroup, plural: devicegroups, singular: devicegroup}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                priorityClassName: {type: string}
                global:
                  type: object
                  properties:
                    additionalImagePullSecrets:
                      type: array
                      items: {type: string}
