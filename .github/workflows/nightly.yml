name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  scenarios:
    name: Kubernetes ${{ matrix.kubernetes }} on ${{ matrix.runner }}, shard ${{ matrix.shard }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.35", "1.36", "1.37"]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        shard: [1, 2]
    env:
      SHARDS: 2
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.lock
      - name: Install kindpull
        run: pip install --constraint .ci/requirements.lock .
      - name: Check the runner
        run: kindpull doctor
      - name: Run the scenarios
        # Shorter than the job's limit, so that a run that hangs still has its reports uploaded.
        timeout-minutes: 35
        env:
          KUBERNETES: ${{ matrix.kubernetes }}
          SHARD: ${{ matrix.shard }}
        # `exec`, because the runner signals only the step's own process when it cancels.
        run: >-
          exec kindpull run --images pull --kubernetes "$KUBERNETES" --shard "$SHARD/$SHARDS"
          --json reports/report.json --junit reports/junit.xml --html reports/report.html
          --artifacts reports/failures
      - name: Upload the reports
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: reports-${{ matrix.kubernetes }}-${{ matrix.runner }}-${{ matrix.shard }}
          path: reports
          retention-days: 14

  report:
    name: One report of all the runs
    needs: scenarios
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.lock
      - name: Install kindpull
        run: pip install --constraint .ci/requirements.lock .
      - uses: actions/download-artifact@v7
        with:
          pattern: reports-*
          path: reports
      - name: Merge the reports
        run: |
          shopt -s globstar
          kindpull report reports/**/report.json --html nightly/report.html --junit nightly/junit.xml
      - name: Upload the merged report
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: nightly
          path: nightly
          retention-days: 14
