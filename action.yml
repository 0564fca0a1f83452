name: kindpull
description: Find the pods of a chart or GitOps repository that cannot pull their private images.
branding:
  icon: download-cloud
  color: blue

inputs:
  paths:
    description: What to check, one path to a line. If it is empty, the releases of kindpull.toml.
    default: .
  predict:
    description: Work the verdicts out from the kubelet's rules, with no cluster.
    default: "false"
  private:
    description: The only images that need a secret, one glob to a line.
    default: ""
  online:
    description: Fetch remote charts, and ask each image's registry.
    default: "false"
  sarif:
    description: A file to write the findings to, for code scanning.
    default: ""
  patch:
    description: A file to write the proved fixes to, as a diff.
    default: ""
  args:
    description: More arguments of `kindpull check`. Quotes group words, and nothing is expanded.
    default: ""
  cache:
    description: Keep the tools, the fetched charts and pip's downloads for later runs.
    default: "true"

outputs:
  exit-code:
    description: That of `kindpull check`, with which the step ends too.
    value: ${{ steps.check.outputs.exit-code }}
  verdict:
    description: pass, fail, incomplete or error.
    value: ${{ steps.check.outputs.verdict }}
  sarif:
    description: The SARIF file's path, if one was written.
    value: ${{ steps.check.outputs.sarif }}
  patch:
    description: The patch's path, if there is something in it.
    value: ${{ steps.check.outputs.patch }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11 - 3.15"
        update-environment: false

    - id: restore
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/kindpull/kept
        key: kindpull-${{ runner.os }}-${{ runner.arch }}-
        restore-keys: kindpull-${{ runner.os }}-${{ runner.arch }}-

    # With -I, Python imports nothing from the checkout, which may be a stranger's.
    # A build writes beside its source, so it gets a copy.
    - name: Install kindpull
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        own="$RUNNER_TEMP/kindpull"
        rm -rf "$own/source" "$own/venv"
        mkdir -p "$own/source"
        cp -R "$GITHUB_ACTION_PATH"/{pyproject.toml,README.md,e2e,manifests,registry} "$own/source"
        "$PYTHON" -I -m venv --without-pip "$own/venv"
        "$PYTHON" -I -m pip --python "$own/venv/bin/python" install --quiet --no-compile \
          --disable-pip-version-check --cache-dir "$own/kept/pip" \
          --constraint "$GITHUB_ACTION_PATH/.ci/requirements.lock" "$own/source"

    # `exec`, because the runner signals only the step's own process when it cancels.
    - id: check
      name: kindpull check
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_PREDICT: ${{ inputs.predict }}
        INPUT_PRIVATE: ${{ inputs.private }}
        INPUT_ONLINE: ${{ inputs.online }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_PATCH: ${{ inputs.patch }}
        INPUT_ARGS: ${{ inputs.args }}
      run: exec "$RUNNER_TEMP/kindpull/venv/bin/python" -I "$GITHUB_ACTION_PATH/.github/action/check.py"

    # Saved after a failed check too, but only if it holds something new.
    - if: >-
        !cancelled() && inputs.cache == 'true' && steps.check.outputs.kept &&
        !endsWith(steps.restore.outputs.cache-matched-key, steps.check.outputs.kept)
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/kindpull/kept
        key: ${{ steps.restore.outputs.cache-primary-key }}${{ steps.check.outputs.kept }}
