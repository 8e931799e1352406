# Moves the pin to the newest of what it follows, gates it, and opens a pull request.
name: Pin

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
  # It runs code of the new commit, and pip runs a binding's build backend, so it may only read.
  move:
    name: move
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      contents: read
    outputs:
      moved: ${{ steps.pin.outputs.moved }}
    steps:
      - &project
        uses: actions/checkout@v7
        with:
          persist-credentials: false
      - &llamaship
        uses: actions/checkout@v7
        with:
          repository: ${{ inputs.llamaship-repository }}
          ref: ${{ inputs.llamaship-ref }}
          path: .llamaship
          persist-credentials: false
      - uses: ./.llamaship/.github/actions/setup
        with:
          emulators: true
      - name: Pin the newest, build it and gate it
        id: pin
        run: |
          llamaship pin --matrix "$MATRIX" --gate --cases --report llamaship-work/pin/report.md
          cp "${MATRIX%/*}/pins/source.yaml" llamaship-work/pin/
      - uses: actions/upload-artifact@v7
        with:
          name: pin
          path: llamaship-work/pin
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  propose:
    name: propose
    needs: move
    if: needs.move.outputs.moved == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write # for the branch
      pull-requests: write # for the pull request
      actions: write # to start its checks
    steps:
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
      - uses: actions/download-artifact@v8
        with:
          name: pin
          path: llamaship-work/pin
      # The report quotes upstream. As a file, it reaches no shell and no expression.
      - name: Raise the version, and open or update the pull request
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          llamaship propose --matrix "$MATRIX" --github="$GITHUB_REPOSITORY"
          --pin llamaship-work/pin/source.yaml --report llamaship-work/pin/report.md
