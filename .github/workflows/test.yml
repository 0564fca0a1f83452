name: test

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    # A pull request from a branch of this repository has had its run on the push.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.fork
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0 # some tests run an earlier release
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: .ci/requirements.lock
      - name: Lint, type-check and test
        # Some tests make kindpull fail on purpose. They must not annotate this job.
        run: env -u GITHUB_ACTIONS make test ARGS="-e checkout,wheel,slow,unit"

  action:
    if: github.event_name == 'push' || github.event.pull_request.head.repo.fork
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check a chart whose hook has no pull secret
        id: faulty
        continue-on-error: true
        uses: ./
        with:
          paths: tests/charts/hook
          predict: true
          sarif: reports/kindpull.sarif
      - name: It must have failed, and written its findings
        env:
          VERDICT: ${{ steps.faulty.outputs.verdict }}
          SARIF: ${{ steps.faulty.outputs.sarif }}
        run: |
          test "$VERDICT" = fail
          test -s "$SARIF"
