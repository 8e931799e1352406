# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: win-64
compiler: msvc
triple: x86_64-pc-windows-msvc
specs: [cmake, ninja, ccache]
nvidia:
  release: 11.8.0
  names: [cuda_nvcc, cuda_cudart, cuda_cccl, cuda_cuobjdump, cuda_nvml_dev, libcublas]
  packages:
  - {file: cuda_nvcc/windows-x86_64/cuda_nvcc-windows-x86_64-11.8.89-archive.zip, sha256: 4cdd7555f31186e5af0b14ab761838bbc8b5e6441589f5bb326930c7a502dcd3}
  - {file: cuda_cudart/windows-x86_64/cuda_cudart-windows-x86_64-11.8.89-archive.zip, sha256: 988cc9e7d3785d4b1975521f312c57c6814cbf15e73a2b7941d961835f2a945e}
  - {file: cuda_cccl/windows-x86_64/cuda_cccl-windows-x86_64-11.8.89-archive.zip, sha256: 548fe5e0cf6a64568a61713cdb475306ce7445d98dfbbe7f910fd78a7f6b616c}
  - {file: cuda_cuobjdump/windows-x86_64/cuda_cuobjdump-windows-x86_64-11.8.86-archive.zip, sha256: 9961e1770fdde91844938a7046d03d7dfa3c3ff7271f77e9e859ca84d631ebf4}
  - {file: cuda_nvml_dev/windows-x86_64/cuda_nvml_dev-windows-x86_64-11.8.86-archive.zip, sha256: 8eb977d7ed61eaa70a32963f1c2bd63ef92710a5a6486800125dec4ed8ebd6fb}
  - {file: libcublas/windows-x86_64/libcublas-windows-x86_64-11.11.3.6-archive.zip, sha256: 67b0934a6359e4ee26fff823c356021589d392c4fd49ca12624f570edc08e2b9}
toolset: '14.29'
