# The long form of every check.
name: nightly-checks

on:
  schedule:
    - cron: "43 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/push.yml
    with:
      long: true
