name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      budget:
        description: How long each shard fuzzes
        default: 60m

permissions:
  contents: read

concurrency:
  group: nightly # two at once would each save a corpus without the other's finds

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: sudo apt-get update && sudo apt-get install -y clang libclang-rt-dev
      - uses: actions/cache/restore@v4
        with:
          path: out/nightly/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-
      - run: scripts/nightly --budget "$BUDGET" --shard "$SHARD" --engines native,go-fuzz,libfuzzer,tests
        env:
          BUDGET: ${{ inputs.budget || '60m' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: out/nightly
          retention-days: 3
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: out/shards
      - run: scripts/nightly merge out/shards/* | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash # with pipefail
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: out/nightly/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            out/nightly/summary.md
            out/nightly/junit.xml
            out/nightly/failures
          overwrite: true
