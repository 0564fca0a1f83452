apiVersion: v2
name: second-registry
version: 1.0.0
description: The chart's own secret covers one of two registries, and another is Opaque.
