# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [gcc_impl_linux-64=11, gxx_impl_linux-64=11, sysroot_linux-64=2.17, cmake, ninja, ccache]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
debian:
  suite: bookworm
  names: [nvidia-cuda-toolkit, nvidia-cuda-dev, libcublas11, libcublaslt11, libcudart11.0, libcub-dev, libthrust-dev, libcu++-dev, libnvidia-ml-dev]
  toolkit:
    bin: [usr/lib/nvidia-cuda-toolkit/bin/nvcc, usr/lib/nvidia-cuda-toolkit/bin/crt, usr/bin/cudafe++, usr/bin/cuobjdump, usr/bin/fatbinary, usr/bin/nvlink, usr/bin/ptxas]
    include: [usr/include/*]
    lib64: [usr/lib/x86_64-linux-gnu/libcublas*.so*, usr/lib/x86_64-linux-gnu/libcudart*, usr/lib/x86_64-linux-gnu/libcudadevrt.a]
    lib64/stubs: [usr/lib/x86_64-linux-gnu/stubs/libcuda.so]
    nvvm: [usr/lib/nvidia-cuda-toolkit/libdevice]
    nvvm/bin: [usr/lib/nvidia-cuda-toolkit/bin/cicc]
  packages:
  - {file: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-toolkit_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: d1156026e704fe0368b6295db06224ed00a727966fb13454f34e3f3102db0457}
