apiVersion: v2
name: hook-order
version: 1.0.0
description: Hooks that run before their ServiceAccount or Secret exists, or after it has gone.
