apiVersion: v2
name: priority
version: 1.0.0
description: One DaemonSet lacks its sibling's priority class.
