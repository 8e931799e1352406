# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: osx-arm64
compiler: apple
triple: arm64-apple-darwin
specs: [cmake, ninja, ccache]
