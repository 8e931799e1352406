name: Check

on:
  pull_request:
  push:
    branches: [main]
  # For the pin's pull request.
  workflow_dispatch:

permissions: {}

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: tests
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # For the day when Debian has dropped the pinned QEMU from its pool.
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends qemu-user
      - run: .ci/run
