# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [gcc_impl_linux-64=14, gxx_impl_linux-64=14, sysroot_linux-64=2.17, cmake, ninja, ccache, shaderc, libvulkan-headers, libvulkan-loader, spirv-tools>=2026.4]
alone: [spirv-headers]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
