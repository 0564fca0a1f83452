apiVersion: v2
name: hook
version: 1.0.0
description: Hook Jobs with no secret, beside a Deployment that pulls the same image.
