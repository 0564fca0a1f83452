# The post-renderer with which sandbox.install lets a hook on a stand-in image complete.
apiVersion: v1
type: postrenderer/v1
name: kindpull-stand-ins
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: sh
      args: ["${HELM_PLUGIN_DIR}/render.sh"]
