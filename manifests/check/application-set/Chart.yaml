# Renders an ApplicationSet's Go templates, which are written beside its own as _NUMBER.tpl.
apiVersion: v2
name: set
version: 1.0.0
