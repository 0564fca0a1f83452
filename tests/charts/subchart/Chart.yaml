apiVersion: v2
name: subchart
version: 1.0.0
description: The parent's global value never reaches its subchart.
