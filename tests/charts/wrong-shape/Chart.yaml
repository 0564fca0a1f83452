apiVersion: v2
name: wrong-shape
version: 1.0.0
description: One key, read as objects by the Deployments and as strings elsewhere.
