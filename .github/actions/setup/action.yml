name: Set up llamaship
description: Installs the llamaship that holds this action, for a job of its workflows

inputs:
  pins:
    description: The folder that gets the plan's pins. Empty in the plan job itself.
    default: ""
  emulators:
    description: Whether a Linux runner gets QEMU and musl's loader
    default: "false"
  requires:
    description: What a GPU variant's wheel depends on, one requirement a line
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - name: Install llamaship
      shell: bash
      # From the lock, so that every job of a run audits with the same tools.
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        python -m pip install --require-hashes --requirement requirements.lock
        python -m pip install --no-deps --no-build-isolation .
    - name: Install what the variant requires
      if: inputs.requires != ''
      shell: bash
      env:
        REQUIRES: ${{ inputs.requires }}
      run: python -m pip install --requirement /dev/stdin <<< "$REQUIRES"
    - name: Install the emulators
      if: inputs.emulators == 'true' && runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends qemu-user musl
    - if: inputs.pins != ''
      uses: actions/download-artifact@v8
      with:
        name: pins
        path: ${{ inputs.pins }}
