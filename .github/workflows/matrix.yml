# Builds, checks and gathers the release that a build_matrix.yaml describes. docs/releasing/github.md says how
# another repository calls it. Which jobs there are is decided by `llamaship plan` alone.
name: Matrix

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
      set:
        description: quick or full
        type: string
        default: quick
      commit:
        description: A llama.cpp commit to try in place of the pin
        type: string
        default: ""
      gpu-runner:
        description: The label of a self-hosted Linux runner with a GPU
        type: string
        default: ""
      check-workflows:
        description: Whether to fail if the workflows that llamaship wrote for the caller are stale
        type: boolean
        default: false
    secrets:
      signing-key:
        description: Reaches each platform's `sign` command as LLAMASHIP_SIGNING_KEY
        required: false

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  MATRIX: ${{ github.workspace }}/${{ inputs.project }}/build_matrix.yaml
  SET: ${{ inputs.set }}
  WORK: ${{ github.workspace }}/llamaship-work
  LLAMASHIP_CACHE: ${{ github.workspace }}/llamaship-work/cache
  LLAMASHIP_EVIDENCE: ${{ github.workspace }}/llamaship-work/cache/evidence

jobs:
  plan:
    name: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    outputs:
      build: ${{ steps.plan.outputs.build }}
      shares: ${{ steps.plan.outputs.shares }}
      gpu: ${{ steps.plan.outputs.gpu }}
      smoke: ${{ steps.plan.outputs.smoke }}
      wheels: ${{ steps.plan.outputs.wheels }}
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
      - name: The caller's workflows are up to date
        if: inputs.check-workflows
        env:
          LLAMASHIP: ${{ inputs.llamaship-repository }}@${{ inputs.llamaship-ref }}
        run: llamaship workflows --check --matrix "$MATRIX" --llamaship="$LLAMASHIP"
      - name: Plan
        id: plan
        env:
          COMMIT: ${{ inputs.commit }}
          GPU_RUNNER: ${{ inputs.gpu-runner }}
        run: >-
          llamaship plan --matrix "$MATRIX" --set="$SET" --commit="$COMMIT"
          --gpu-runner="$GPU_RUNNER" --pins "$WORK/pins" --models "$WORK/models"
      - uses: actions/upload-artifact@v7
        with:
          name: pins
          path: llamaship-work/pins
          if-no-files-found: error
          overwrite: true
          retention-days: 7
      # Runners share their addresses, and so the hub's limit on downloads.
      - uses: actions/upload-artifact@v7
        with:
          name: models
          path: llamaship-work/models
          compression-level: 0
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  build:
    name: build ${{ matrix.id }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.build) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 360
    steps:
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
        with:
          pins: ${{ inputs.project }}/pins
          emulators: true
      - &models
        uses: actions/download-artifact@v8
        with:
          name: models
          path: llamaship-work/models
      # A full release starts from nothing, so that no other run can have had a hand in it.
      - if: inputs.set == 'quick'
        uses: actions/cache@v6
        with:
          path: llamaship-work/cache/ccache
          key: ccache-${{ matrix.id }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.id }}-
      # "Re-run all jobs" deletes a run's artifacts, but not the caches. This one holds only records
      # of wrong output, so it can stop a release and can pass nothing.
      - &recall-wrong-output
        uses: actions/cache/restore@v6
        with:
          path: llamaship-work/cache/evidence/wrong
          key: wrong=${{ github.job }}=${{ matrix.id }}=${{ github.run_id }}=${{ github.run_attempt }}
          restore-keys: wrong=${{ github.job }}=${{ matrix.id }}=
      - name: Build, audit, smoke-test and package
        env:
          HF_HUB_CACHE: ${{ github.workspace }}/llamaship-work/models
          LLAMASHIP_SIGNING_KEY: ${{ secrets.signing-key }}
          NOXSESSION: ${{ matrix.sessions }}
          PLATFORM: ${{ matrix.platform }}
        run: >-
          nox -f .llamaship/noxfile.py --
          --matrix "$MATRIX" --platform "$PLATFORM" --dist "$WORK/part" --with-gate
      - &keep-wrong-output
        if: failure() || cancelled()
        uses: actions/cache/save@v6
        with:
          path: llamaship-work/cache/evidence/wrong
          key: wrong=${{ github.job }}=${{ matrix.id }}=${{ github.run_id }}=${{ github.run_attempt }}
      # Apart from the rest, as only the smoke job needs it.
      - &model
        if: &built hashFiles('llamaship-work/part/manifest.json') != ''
        uses: actions/upload-artifact@v7
        with:
          name: model=${{ matrix.id }}
          path: llamaship-work/part/gate/model.gguf
          compression-level: 0
          if-no-files-found: error
          overwrite: true
          retention-days: 7
      - &part
        if: *built
        uses: actions/upload-artifact@v7
        with:
          name: part=${{ matrix.id }}=
          # The site, the packages and the wheels for one platform hold the same files once more,
          # and `gather` makes them anew.
          path: |
            llamaship-work/part
            !llamaship-work/part/gate/model.gguf
            !llamaship-work/part/*-none-[mw]*.whl
            !llamaship-work/part/site
            !llamaship-work/part/flat
            !llamaship-work/part/maven
            !llamaship-work/part/npm
            !llamaship-work/part/nuget
          if-no-files-found: error
          overwrite: true
          retention-days: 7
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: report=${{ github.job }}=${{ matrix.id }}
          path: ${{ inputs.project }}/reports
          if-no-files-found: ignore
          overwrite: true
          retention-days: 7

  shares:
    name: compile ${{ matrix.id }} ${{ matrix.share }}
    needs: plan
    if: needs.plan.outputs.shares != '[]'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.shares) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 360
    steps:
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
        with:
          pins: ${{ inputs.project }}/pins
      - name: Compile a share of the module's files
        env:
          NOXSESSION: ${{ matrix.sessions }}
          PLATFORM: ${{ matrix.platform }}
          SHARE: ${{ matrix.share }}
          LLAMASHIP_SHARED_CACHE: ${{ github.workspace }}/llamaship-work/objects
        run: >-
          nox -f .llamaship/noxfile.py --
          --matrix "$MATRIX" --platform "$PLATFORM" --share "$SHARE"
      - uses: actions/upload-artifact@v7
        with:
          name: objects=${{ matrix.id }}=${{ matrix.number }}
          path: llamaship-work/objects
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  gpu:
    name: build ${{ matrix.id }}
    needs: [plan, build, shares]
    # A failure on one platform skips no other's jobs. Its own later jobs stop at their downloads.
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.gpu != '[]' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.gpu) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 360
    steps:
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
        with:
          pins: ${{ inputs.project }}/pins
      - uses: actions/download-artifact@v8
        with:
          name: part=${{ matrix.platform }}=
          path: llamaship-work/base
      # "Re-run failed jobs" repeats this one too, after any platform's failure. A second build could
      # have other bytes than those that were tested, so one on the same base stays.
      - uses: actions/download-artifact@v8
        with:
          pattern: base=${{ matrix.id }}=
          path: llamaship-work/earlier
          merge-multiple: true
      - uses: actions/download-artifact@v8
        with:
          pattern: objects=${{ matrix.id }}=*
          path: llamaship-work/objects
          merge-multiple: true
      - *models
      - *recall-wrong-output
      - name: Build, audit, smoke-test and package
        if: &new-base hashFiles('llamaship-work/base/manifest.json') != hashFiles('llamaship-work/earlier/manifest.json')
        env:
          HF_HUB_CACHE: ${{ github.workspace }}/llamaship-work/models
          LLAMASHIP_SIGNING_KEY: ${{ secrets.signing-key }}
          NOXSESSION: ${{ matrix.sessions }}
          PLATFORM: ${{ matrix.platform }}
          LLAMASHIP_SHARED_CACHE: ${{ github.workspace }}/llamaship-work/objects
        run: >-
          nox -f .llamaship/noxfile.py --
          --matrix "$MATRIX" --platform "$PLATFORM" --dist "$WORK/part" --base "$WORK/base"
      - *keep-wrong-output
      - *model
      - *part
      - if: *new-base
        uses: actions/upload-artifact@v7
        with:
          name: base=${{ matrix.id }}=
          path: llamaship-work/base/manifest.json
          if-no-files-found: error
          overwrite: true
          retention-days: 7
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: report=${{ github.job }}=${{ matrix.id }}
          path: ${{ inputs.project }}/reports
          if-no-files-found: ignore
          overwrite: true
          retention-days: 7

  smoke:
    name: smoke ${{ matrix.id }}
    needs: [plan, build, shares, gpu]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.smoke) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
        with:
          emulators: true
          requires: ${{ matrix.requires }}
      - uses: actions/download-artifact@v8
        with:
          name: part=${{ matrix.id }}=
          path: llamaship-work/part
      - uses: actions/download-artifact@v8
        with:
          name: model=${{ matrix.id }}
          path: llamaship-work/part/gate
      - *recall-wrong-output
      - name: Run the gate
        env:
          WHICH: ${{ matrix.which }}
        run: llamaship gate --dist "$WORK/part" "$WHICH"
      - *keep-wrong-output
      # Each attempt's failure is kept for `gather`. A pass replaces the pass before it, which may
      # be about a module that has been built again since.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: part=${{ matrix.id }}=evidence-${{ job.status == 'success' && 'passed' || github.run_attempt }}
          path: llamaship-work/part/evidence
          if-no-files-found: error
          overwrite: true
          retention-days: 7
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: report=${{ github.job }}=${{ matrix.id }}
          path: reports
          if-no-files-found: ignore
          overwrite: true
          retention-days: 7

  wheels:
    name: wheels ${{ matrix.id }}
    needs: [plan, smoke]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.wheels) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 150
    steps:
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
        with:
          pins: ${{ inputs.project }}/pins
      - uses: actions/download-artifact@v8
        with:
          pattern: part=${{ matrix.platform }}[.=]*
          path: llamaship-work/parts
      - name: Make the wheels, and test them on each Python
        env:
          PLATFORM: ${{ matrix.platform }}
        run: >-
          llamaship wheels --matrix "$MATRIX" --platform "$PLATFORM"
          --parts "$WORK/parts" --to "$WORK/wheels"
      - uses: actions/upload-artifact@v7
        with:
          name: wheels=${{ matrix.id }}
          path: llamaship-work/wheels
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  gather:
    name: gather
    needs: [build, shares, gpu, smoke, wheels]
    if: ${{ !cancelled() && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled') && needs.wheels.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - name: Make room for every GPU module
        if: inputs.set == 'full' && runner.environment == 'github-hosted' && !env.ACT
        run: sudo rm -rf /usr/local/lib/android
      - *project
      - *llamaship
      - uses: ./.llamaship/.github/actions/setup
        with:
          pins: ${{ inputs.project }}/pins
      - uses: actions/download-artifact@v8
        with:
          pattern: part=*
          path: llamaship-work/parts
      - uses: actions/download-artifact@v8
        with:
          pattern: wheels=*
          path: llamaship-work/wheels
      - name: Gather
        run: >-
          llamaship gather --matrix "$MATRIX" --set="$SET" --parts "$WORK/parts"
          --wheels "$WORK/wheels" --dist "$WORK/dist" --consume
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: |
            llamaship-work/dist
            !llamaship-work/dist/site
          compression-level: 0
          if-no-files-found: error
          overwrite: true
