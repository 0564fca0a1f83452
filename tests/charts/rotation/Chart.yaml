apiVersion: v2
name: rotation
version: 1.0.0
description: One Deployment has the secret's name written into its template.
