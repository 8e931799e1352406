# The Metal module. It needs Apple's SDK.
format_version: 1
extends: common
target: ggml-metal

cmake:
  GGML_CPU: OFF
  GGML_METAL: ON
  # Otherwise the shaders are a file that ggml looks for beside the program.
  GGML_METAL_EMBED_LIBRARY: ON
  # At exit ggml would free its device, and from macOS 15 on abort if any model is still open
  # (llama.cpp issue 24368).
  CMAKE_CXX_FLAGS: -fno-c++-static-destructors
  CMAKE_OSX_ARCHITECTURES: arm64
  # Otherwise it is the build machine's own macOS.
  CMAKE_OSX_DEPLOYMENT_TARGET: "14.0"
