# Written by llamaship for build_matrix.yaml.
# Do not edit it. Change `workflows` in the matrix, and run `llamaship workflows`.
name: Check the runtime

on:
  pull_request:
  push:
    branches: ["main"]
  # For the pin's pull request.
  workflow_dispatch:

permissions: {}

concurrency:
  group: llamaship-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  quick:
    name: quick
    uses: ./.github/workflows/matrix.yml
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      project: "."
      check-workflows: true
    permissions:
      contents: read
