name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Set the upstream kernel's defaults
        run: sudo sysctl kernel.perf_event_paranoid=2 kernel.apparmor_restrict_unprivileged_userns=0
      - uses: ./.github/actions/run-in-debian
        with:
          command: .ci/run
          # The tests load BPF programs and create cgroups, and BPF reports the host's PIDs.
          docker-options: >-
            --privileged --pid=host --cgroupns=host
            --volume=/sys/kernel/tracing:/sys/kernel/tracing
            --volume=${{ runner.temp }}/bin/micromamba:/usr/local/bin/micromamba:ro

  # The test job makes the packages on Debian 12.
  package-on-debian-13:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/run-in-debian
        with:
          release: "13"
          command: >-
            scripts/package &&
            apt-get install -y ./build/package/hwperf-exporter_*.deb &&
            hwperf_exporter --version
