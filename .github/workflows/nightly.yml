name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      budget:
        description: How long each shard searches
        default: 60m

permissions:
  contents: read

jobs:
  search:
    uses: ./.github/workflows/search.yml
    with:
      budget: ${{ inputs.budget || '60m' }}
      shards: 4
      engines: native,go-fuzz,libfuzzer,tests
      apt: clang libclang-rt-dev
