apiVersion: v2
name: namespace
version: 1.0.0
description: The agent runs in a namespace that lacks the secret.
