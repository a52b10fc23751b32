name: push

on:
  push:
  pull_request:
  workflow_call: # from nightly-checks.yml
    inputs:
      long:
        description: Run the checks in their long form
        type: boolean

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    container: debian:12 # .ci/run installs Debian's packages by name and version
    timeout-minutes: ${{ inputs.long && 120 || 30 }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26" # bench and the tools need it; the check `oldest` installs 1.25
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run ${LONG:+--long}
        env:
          LONG: ${{ inputs.long && 'yes' || '' }}
