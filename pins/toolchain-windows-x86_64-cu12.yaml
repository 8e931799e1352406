# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: win-64
compiler: msvc
triple: x86_64-pc-windows-msvc
specs: [cmake, ninja, ccache, cuda-version=12.9, cuda-nvcc-impl, cuda-cudart-dev, cuda-cudart-static, libcublas-dev, cuda-cccl, cuda-cuobjdump, cuda-nvml-dev]
wheels:
  specs:
    x86_64: [nvidia-cuda-cccl==13.3.4.3.*]
  toolkit:
    include: [nvidia/cu13/include/cccl]
  packages:
  - {file: nvidia_cuda_cccl-13.3.4.3.1-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 48ba8e44a1162face51306d5bfd67604d9949be5acb9105dbb93734d2df8b3a4}
