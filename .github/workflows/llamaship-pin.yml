# Written by llamaship for build_matrix.yaml.
# Do not edit it. Change `workflows` in the matrix, and run `llamaship workflows`.
name: Move the pin

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: llamaship-pin

jobs:
  pin:
    name: pin
    uses: ./.github/workflows/pin.yml
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      project: "."
    permissions:
      contents: write # for the branch
      pull-requests: write # for the pull request
      actions: write # to start its checks
