apiVersion: v2
name: test-pod
version: 1.0.0
description: A `helm test` pod with no secret, and a name that differs in each rendering.
