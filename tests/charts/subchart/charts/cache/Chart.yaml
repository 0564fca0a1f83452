apiVersion: v2
name: cache
version: 1.0.0
description: It reads the global value only when cache.fixed is set.
