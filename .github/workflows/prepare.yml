# Finds in minutes what would stop a publication after the hours that the builds take.
name: Prepare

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
    outputs:
      due:
        description: true, unless a push to a branch has a version that is published already
        value: ${{ jobs.prepare.outputs.due }}

permissions: {}

defaults:
  run:
    shell: bash

env:
  MATRIX: ${{ github.workspace }}/${{ inputs.project }}/build_matrix.yaml

jobs:
  prepare:
    name: prepare
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write # for the site's branch
      pages: write # to ask for a build
      actions: write # to start the caller's own workflow for Pages
    outputs:
      due: ${{ steps.prepare.outputs.due }}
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
      - name: Set the site up, and check that it can be written
        id: prepare
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: llamaship publish --prepare --matrix "$MATRIX" --github="$GITHUB_REPOSITORY" --in-workflow
