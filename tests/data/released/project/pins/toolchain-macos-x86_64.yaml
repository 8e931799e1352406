# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: osx-64
compiler: apple
triple: x86_64-apple-darwin
specs: [cmake, ninja, ccache]
