name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  # In minutes, and not after the hours that the builds take.
  prepare:
    name: prepare
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # for the branch of Pages
      pages: write # to ask for a build
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: The tag is the matrix's version
        run: |
          grep -qxF "version: ${GITHUB_REF_NAME#v}" <(tr -d "\"'\r" < build_matrix.yaml) ||
            { echo "::error::The version in build_matrix.yaml is not that of this tag."; exit 1; }
      - uses: ./.github/actions/setup
      - name: Set the site up, and check that it can be written
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: llamaship publish --prepare --github="$GITHUB_REPOSITORY" --tag="$GITHUB_REF_NAME"

  full:
    name: full
    needs: prepare
    uses: ./.github/workflows/matrix.yml
    permissions:
      contents: read
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      set: full
      gpu-runner: ${{ vars.GPU_RUNNER }}
    secrets:
      signing-key: ${{ secrets.SIGNING_KEY }}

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
            dist/variants/*
            dist/abi/*
            dist/archives/*
            dist/flat/*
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
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - name: Publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: llamaship publish --github="$GITHUB_REPOSITORY" --tag="$GITHUB_REF_NAME"
