name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  version:
    name: version
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: The tag is the matrix's version
        run: |
          grep -qxF "version: ${GITHUB_REF_NAME#v}" build_matrix.yaml ||
            { echo "::error::The version in build_matrix.yaml is not that of this tag."; exit 1; }

  full:
    name: full
    needs: version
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
            dist/flat/*.tar.gz
            dist/nuget/*
            dist/npm/*

  publish:
    name: publish
    needs: attest
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    # Of two that change the site at once, one would be refused.
    concurrency:
      group: site
    permissions:
      contents: write # for the release, and the branch of Pages
      pages: write # to ask for a build
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install llamaship
        run: python -m pip install .
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: Publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: llamaship publish --github="$GITHUB_REPOSITORY" --tag="$GITHUB_REF_NAME"
