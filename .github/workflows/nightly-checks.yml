# The long form of every check. It is apart from nightly.yml, which users copy.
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
