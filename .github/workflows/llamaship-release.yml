# Written by llamaship for build_matrix.yaml.
# Do not edit it. Change `workflows` in the matrix, and run `llamaship workflows`.
name: Release the runtime

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: llamaship-release-${{ github.ref }}

jobs:
  prepare:
    name: prepare
    uses: ./.github/workflows/prepare.yml
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      project: "."
    permissions:
      contents: write # for the site's branch
      pages: write # to ask for a build
      actions: write # to start your own workflow for Pages

  full:
    name: full
    needs: prepare
    if: needs.prepare.outputs.due == 'true'
    uses: ./.github/workflows/matrix.yml
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      project: "."
      set: full
      gpu-runner: ${{ vars.GPU_RUNNER }}
    secrets:
      signing-key: ${{ secrets.SIGNING_KEY }}
    permissions:
      contents: read

  publish:
    name: publish
    needs: full
    uses: ./.github/workflows/publish.yml
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      project: "."
    permissions:
      contents: write # for the release, and the site's branch
      pages: write # to ask for a build
      actions: write # to start your own workflow for Pages
      id-token: write # to sign
      attestations: write # to store what was signed
