apiVersion: v2
name: crd
version: 1.0.0
description: The chart writes fields that its CRD does not define.
