name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  full:
    name: full
    uses: ./.github/workflows/matrix.yml
    permissions:
      contents: read
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      set: full
      gpu-runner: ${{ vars.GPU_RUNNER }}

  attest:
    name: attest
    needs: full
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      id-token: write # to sign
      attestations: write # to store what was signed
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - uses: actions/attest@v4
        with:
          subject-path: |
            dist/manifest.json
            dist/*.whl
            dist/archives/*
