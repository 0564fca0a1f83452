apiVersion: v2
name: not-faults
version: 1.0.0
description: What looks like a fault, or keeps a pod from starting, and is neither.
