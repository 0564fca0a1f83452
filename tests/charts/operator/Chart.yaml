apiVersion: v2
name: operator
version: 1.0.0
description: An operator creates a second one, which creates a Job in another namespace.
