apiVersion: v2
name: old-api
version: 1.0.0
description: A workload in an API version that is gone.
