# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [gcc_impl_linux-64=14, gxx_impl_linux-64=14, sysroot_linux-64=2.17, cmake, ninja, ccache, cuda-version=12.9, cuda-nvcc-tools, cuda-nvcc-dev_linux-64, cuda-nvvm-tools, cuda-nvvm-impl, cuda-crt-tools,
  cuda-cudart-dev, cuda-cudart-static, libcublas-dev, cuda-cccl, cuda-driver-dev, cuda-cuobjdump, cuda-nvml-dev]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
