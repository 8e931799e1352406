# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: arm64
glibc: '2.28'
specs: [qemu-execve-aarch64]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: kernel-headers_linux-aarch64, version: 4.18.0, build: h05a177a_9, subdir: noarch, sha256: 5d224bf4df9bac24e69de41897c53756108c5271a0e5d2d2f66fd4e2fbc1d84b}
- {name: libcapstone, version: 5.0.7, build: hb03c661_0, subdir: linux-64, sha256: 3fdfa69a10beabb94851e67957dc41e7e9c7654731a9239f59739a2c6bca4ebe}
- {name: libffi, version: 3.7.0, build: h81df57d_1, subdir: linux-64, sha256: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libglib, version: 2.90.0, build: h569388d_0, subdir: linux-64, sha256: 9e688e046550415c030c3d08ed9a3fd13a51d7bc56295283b858b6c3070bb9f8}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libiconv, version: '1.18', build: h0cb94f2_3, subdir: linux-64, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: pcre2, version: '10.47', build: h8b3dc9c_1, subdir: linux-64, sha256: 9ebb10a4eb3be51ae67d85c679f5a7a50cb040ed25c783e6331a225ea09991d4}
- {name: qemu-execve-aarch64, version: 10.2.2, build: h8ac8581_0, subdir: linux-64, sha256: aca48faa8a4e3dac33326273e66ec973f513b911f6108eb948f30d87de9f239f}
- {name: sysroot_linux-aarch64, version: '2.28', build: h585391f_9, subdir: noarch, sha256: 1bd2db6b2e451247bab103e4a0128cf6c7595dd72cb26d70f7fadd9edd1d1bc3}
- {name: tzdata, version: 2026c, build: h151e31d_0, subdir: noarch, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8}
debian:
  suite: trixie
  arch: arm64
  names: [libc6, libgcc-s1, libwine, wine64, wine]
  toolkit:
    usr: [usr/*]
  snapshot: 20261121T151544Z
  packages:
  - {file: pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb, sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5}
  - {file: pool/main/g/gcc-14/libgcc-s1_14.2.0-19_arm64.deb, sha256: 1108bc87879833d6d9a145f22a4a15cddb34e065b4b5f4b97bee586adbac2851}
  - {file: pool/main/w/wine/libwine_10.0~repack-6_arm64.deb, sha256: 91ad3178ec42932060a02b2735d40e4b7507704995e091aab2d96679178569f2}
  - {file: pool/main/w/wine/wine64_10.0~repack-6_arm64.deb, sha256: b292ec1c66b4ec10f3038e712d00f30d251765986ffda6ba294ebb41467dde02}
  - {file: pool/main/w/wine/wine_10.0~repack-6_all.deb, sha256: fac371d73c676c7d32b7cb619c4531856c268f0b28a2719816b5881e405cfd67}
