# The kubelet pulls a container's image before it works out its environment. A container with
# this in it goes through the whole pull, and then waits without ever being started.
env:
  - name: NEVER_STARTED
    valueFrom:
      configMapKeyRef: {name: kindpull-absent, key: absent}
