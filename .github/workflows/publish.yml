# Attests and publishes the artifact `dist`, which matrix.yml has left in the same run.
name: Publish

on:
  workflow_call:
    inputs:
      llamaship-repository:
        description: The repository that this workflow is from, as owner/name
        type: string
        required: true
      llamaship-ref:
        description: The commit or tag that this workflow is from
        type: string
        required: true
      project:
        description: The caller's folder that holds build_matrix.yaml
        type: string
        default: .

permissions: {}

defaults:
  run:
    shell: bash

env:
  MATRIX: ${{ github.workspace }}/${{ inputs.project }}/build_matrix.yaml

jobs:
  attest:
    name: attest
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      id-token: write # to sign
      attestations: write # to store what was signed
    steps:
      - &dist
        uses: actions/download-artifact@v8
        with:
          name: dist
          path: llamaship-work/dist
      - uses: actions/attest@v4
        with:
          subject-path: |
            llamaship-work/dist/manifest.json
            llamaship-work/dist/*.whl
            llamaship-work/dist/variants/*
            llamaship-work/dist/abi/*
            llamaship-work/dist/archives/*
            llamaship-work/dist/flat/*
            llamaship-work/dist/nuget/*
            llamaship-work/dist/npm/*
            llamaship-work/dist/maven/**/*.jar
            llamaship-work/dist/**/report.html

  publish:
    name: publish
    needs: attest
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    # Of two that change the site at once, one would be refused.
    concurrency:
      group: llamaship-site
    permissions:
      contents: write # for the release, and the site's branch
      pages: write # to ask for a build
      actions: write # to start the caller's own workflow for Pages
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          repository: ${{ inputs.llamaship-repository }}
          ref: ${{ inputs.llamaship-ref }}
          path: .llamaship
          persist-credentials: false
      - uses: ./.llamaship/.github/actions/setup
      - *dist
      - name: Publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          llamaship publish --matrix "$MATRIX" --dist llamaship-work/dist
          --github="$GITHUB_REPOSITORY" --in-workflow
