# Runs `allocheck nightly` on the caller's module, in shards. docs/nightly.md shows how to call it.
# .ci/checks/workflow runs its shell steps.
name: search

on:
  workflow_call:
    inputs:
      budget:
        description: How long each shard searches, up to 5h
        type: string
        default: 20m
      shards:
        description: How many computers share the jobs
        type: number
        default: 2
      packages:
        description: Patterns of packages, with spaces between them
        type: string
        default: ./...
      engines:
        description: Engines that must run, with commas between them. By default, all whose tools are there
        type: string
        default: ""
      directory:
        description: The folder of go.mod
        type: string
        default: .
      apt:
        description: Ubuntu packages that the tests need, with spaces between them
        type: string
        default: ""
      name:
        description: Names the cache and the artifacts. Two calls in one repository need two names
        type: string
        default: nightly

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      shards: ${{ steps.count.outputs.shards }}
    steps:
      - id: count
        env:
          SHARDS: ${{ inputs.shards }}
        run: |
          if [[ ! $SHARDS =~ ^[1-9][0-9]{0,2}$ ]] || ((SHARDS > 256)); then
            echo "shards is a whole number from 1 to 256" >&2
            exit 2
          fi
          echo "shards=[$(seq -s, "$SHARDS")]" >>"$GITHUB_OUTPUT"

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: ${{ inputs.directory }}/go.mod
          cache-dependency-path: ${{ inputs.directory }}/go.sum
      - name: Install packages
        if: ${{ inputs.apt != '' }}
        env:
          APT: ${{ inputs.apt }}
        run: |
          read -rd '' -a packages <<<"$APT" || true
          sudo apt-get update
          sudo apt-get install -y -- "${packages[@]}"
      # The command is that of the release that go.mod requires, so it matches the library.
      - id: build
        working-directory: ${{ inputs.directory }}
        run: |
          go mod download
          source=$(go list -mod=readonly -m -f '{{.Dir}}' github.com/allocheck/allocheck)
          GOWORK=off go build -C "$source" -o "$RUNNER_TEMP/allocheck" ./cmd/allocheck
      # No artifact's name has a slash, so no call's prefix matches the keys of another. `corpus-` is
      # for a cache from a workflow without names.
      - uses: actions/cache/restore@v5
        with:
          path: out/nightly/corpus
          key: corpus/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            corpus/${{ inputs.name }}/
            corpus-
      - id: search
        timeout-minutes: 340 # less than the job's, so that what it has found is still uploaded
        working-directory: ${{ inputs.directory }}
        env:
          BUDGET: ${{ inputs.budget }}
          SHARD: ${{ matrix.shard }}/${{ inputs.shards }}
          ENGINES: ${{ inputs.engines }}
          PACKAGES: ${{ inputs.packages }}
        run: |
          read -rd '' -a packages <<<"$PACKAGES" || true
          # What a test prints must not be taken for a workflow command.
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
          "$RUNNER_TEMP/allocheck" nightly --budget "$BUDGET" --shard "$SHARD" ${ENGINES:+--engines "$ENGINES"} \
            --out "$GITHUB_WORKSPACE/out/nightly" -- "${packages[@]}" 2>&1
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ${{ inputs.name }}-shard-${{ matrix.shard }}
          path: out/nightly
          retention-days: 3
          overwrite: true

  merge:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: ${{ inputs.directory }}/go.mod
          cache-dependency-path: ${{ inputs.directory }}/go.sum
      - id: build
        working-directory: ${{ inputs.directory }}
        run: |
          go mod download
          source=$(go list -mod=readonly -m -f '{{.Dir}}' github.com/allocheck/allocheck)
          GOWORK=off go build -C "$source" -o "$RUNNER_TEMP/allocheck" ./cmd/allocheck
      # The newest corpus: a night without shards then keeps it, and so do two runs that overlap.
      - uses: actions/cache/restore@v5
        with:
          path: out/nightly/corpus
          key: corpus/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            corpus/${{ inputs.name }}/
            corpus-
      - uses: actions/download-artifact@v8
        continue-on-error: true # the summary says which shards are missing
        with:
          pattern: ${{ inputs.name }}-shard-*
          path: out/shards
      - id: merge
        env:
          SHARDS: ${{ inputs.shards }}
        run: '"$RUNNER_TEMP/allocheck" nightly merge --shards "$SHARDS" out/shards >>"$GITHUB_STEP_SUMMARY"'
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && steps.merge.outcome != 'skipped' }}
        with:
          path: out/nightly/corpus
          key: corpus/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ${{ inputs.name }}-report
          path: |
            out/nightly/summary.md
            out/nightly/junit.xml
            out/nightly/report.json
            out/nightly/failures
          overwrite: true
