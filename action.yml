name: llamaship runtime
description: Puts a llama.cpp runtime that has passed the gate on the runner

inputs:
  matrix:
    description: Your build_matrix.yaml, with its pins beside it. The default is llamaship's own.
    default: ""
  dist:
    description: A release's folder to install from, in place of building one. Windows needs this.
    default: ""
  path:
    description: An empty folder for the runtime. The default is in the runner's temporary folder.
    default: ""

outputs:
  runtime-dir:
    description: Holds lib/, include/ and components/. It is also set as LLAMA_RUNTIME_DIR.
    value: ${{ steps.install.outputs.runtime-dir }}
  lib-dir:
    description: Holds the libraries
    value: ${{ steps.install.outputs.lib-dir }}
  include-dir:
    description: Holds the headers
    value: ${{ steps.install.outputs.include-dir }}
  loader-wheel:
    description: The wheel of the Python loader
    value: ${{ steps.install.outputs.loader-wheel }}
  commit:
    description: llama.cpp's
    value: ${{ steps.install.outputs.commit }}
  cpu:
    description: The CPU variant that this runner gets
    value: ${{ steps.install.outputs.cpu }}
  gpu:
    description: The GPU variant that this runner gets, if any
    value: ${{ steps.install.outputs.gpu }}
  status:
    description: The CPU variant's status in the release
    value: ${{ steps.install.outputs.status }}
  cache-hit:
    description: Whether the release came from the cache
    value: ${{ steps.cache.outputs.cache-hit }}

runs:
  using: composite
  steps:
    # The job's own Python stays as it is.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install llamaship
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/llamaship/site
      run: |
        cd "$GITHUB_ACTION_PATH"
        "$PYTHON" -m pip install --upgrade --target "$PYTHONPATH" --require-hashes --requirement requirements.lock
        "$PYTHON" -m pip install --upgrade --target "$PYTHONPATH" --no-deps --no-build-isolation .
    - name: Work out the cache key
      id: key
      if: inputs.dist == ''
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/llamaship/site
        MATRIX: ${{ inputs.matrix || format('{0}/build_matrix.yaml', github.action_path) }}
      run: '"$PYTHON" -P -m llamaship key --matrix="$MATRIX"'
    - id: cache
      if: inputs.dist == ''
      uses: actions/cache@v6
      with:
        # The site holds each file once more. This action cannot leave out a part of what it names.
        path: |
          ${{ runner.temp }}/llamaship/dist/*
          !${{ runner.temp }}/llamaship/dist/site
        key: ${{ steps.key.outputs.key }}
    - name: Build, audit and smoke-test the quick set
      if: inputs.dist == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/llamaship/site
        MATRIX: ${{ inputs.matrix || format('{0}/build_matrix.yaml', github.action_path) }}
      run: '"$PYTHON" -P -m llamaship release --matrix="$MATRIX" --dist "$RUNNER_TEMP/llamaship/dist"'
    - name: Check the files, unpack them and test them here
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/llamaship/site
        DIST: ${{ inputs.dist || format('{0}/llamaship/dist', runner.temp) }}
        FOLDER: ${{ inputs.path || format('{0}/llamaship/runtime', runner.temp) }}
      run: '"$PYTHON" -P -m llamaship install --dist="$DIST" --to="$FOLDER"'
