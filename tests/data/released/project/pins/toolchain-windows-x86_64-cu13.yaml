# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: win-64
compiler: msvc
triple: x86_64-pc-windows-msvc
specs: [cmake, ninja, ccache, cuda-version=13.0, cuda-nvcc-impl, cuda-cudart-dev, cuda-cudart-static, libcublas-dev, cuda-cccl, cuda-cuobjdump, cuda-nvml-dev]
