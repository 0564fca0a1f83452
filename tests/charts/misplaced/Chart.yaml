apiVersion: v2
name: misplaced
version: 1.0.0
description: imagePullSecrets under a container, and an entry that becomes a container.
