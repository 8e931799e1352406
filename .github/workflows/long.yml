name: Long sessions

on:
  schedule:
    - cron: "17 2 * * 6"
  workflow_dispatch:

permissions: {}

concurrency:
  group: long

jobs:
  session:
    name: ${{ matrix.session }}
    strategy:
      fail-fast: false
      matrix:
        session: [bindings, bochs, gpus, long, mutants, pins, platforms, reproduce, sanitisers]
        include:
          - {session: bindings, packages: libclang-dev}
          - {session: bochs, packages: bochs bochs-term busybox-static lz4 xz-utils zstd}
          - {session: platforms, packages: musl wine wine64}
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # Some tests build with the commits that count as released.
          fetch-depth: 0
      - name: Install what the session needs
        env:
          PACKAGES: qemu-user ${{ matrix.packages }}
        run: |
          sudo apt-get update
          xargs sudo apt-get install --yes --no-install-recommends <<< "$PACKAGES"
          # Bochs boots the runner's own kernel.
          sudo chmod a+r /boot/vmlinuz-*
          python3 -m venv "$RUNNER_TEMP/nox"
          "$RUNNER_TEMP/nox/bin/pip" install --quiet nox uv
          echo "$RUNNER_TEMP/nox/bin" >> "$GITHUB_PATH"
      - name: Run it
        env:
          SESSION: ${{ matrix.session }}
        run: nox -s "$SESSION"
