# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
compiler: zig
triple: x86_64-linux-musl
glibc: '2.28'
specs: [zig_impl_linux-64=0.15.2, binutils_impl_linux-64, cmake, ninja, ccache]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
