name: Try a commit

on:
  workflow_dispatch:
    inputs:
      commit:
        description: A llama.cpp commit (40 hex digits) to try in place of the pin
        type: string
      set:
        description: Which variants
        type: choice
        options: [quick, full]

permissions: {}

concurrency:
  group: try-${{ inputs.commit }}-${{ inputs.set }}

jobs:
  try:
    name: try
    uses: ./.github/workflows/matrix.yml
    permissions:
      contents: read
    with:
      llamaship-repository: ${{ github.repository }}
      llamaship-ref: ${{ github.sha }}
      set: ${{ inputs.set }}
      commit: ${{ inputs.commit }}
      gpu-runner: ${{ vars.GPU_RUNNER }}
