# A CUDA module. The matrix gives each variant's toolkit, architectures and compression.
format_version: 1
extends: common
target: ggml-cuda

cmake:
  GGML_CPU: OFF
  GGML_CUDA: ON
  GGML_CUDA_FA: ON
  # It would be linked wherever the build machine happens to have it.
  GGML_CUDA_NCCL: OFF
  CMAKE_CUDA_RUNTIME_LIBRARY: Shared

licenses:
  cub: {in_toolkit: true, file: "**/cub/cub.cuh", start: Copyright, end: "***/"}
  # On Windows, CUDA 13 links a part of its runtime in, whatever it is asked.
  cudart: {in_toolkit: true, file: "**/cuda_runtime_api.h", start: Copyright, end: "*/", compiler: msvc}

driver_libraries: [libcuda.so.1]
