# A ROCm module. The matrix gives each variant's toolkit and targets.
format_version: 1
extends: common
target: ggml-hip

cmake:
  GGML_CPU: OFF
  GGML_HIP: ON
  GGML_CUDA_FA: ON

# HIP's headers hold code, and AMD's device libraries are linked into each kernel.
licenses:
  hip: {in_toolkit: true, file: doc/libamdhip64-dev/copyright}
  rocm-device-libs: {in_toolkit: true, file: doc/rocm-device-libs-*/copyright}
