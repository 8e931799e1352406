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
  names: [libbsd0, libc6, libdrm-amdgpu1, libdrm-common, libdrm2, libedit2, libelf1t64, libexpat1, libffi8, libgcc-s1, libllvm19, liblzma5, libmd0, libstdc++6, libtinfo6, libvulkan1, libwayland-client0,
    libx11-6, libx11-xcb1, libxau6, libxcb-dri3-0, libxcb-present0, libxcb-randr0, libxcb-shm0, libxcb-sync1, libxcb-xfixes0, libxcb1, libxdmcp6, libxml2, libxshmfence1, libz3-4, libzstd1, mesa-vulkan-drivers,
    zlib1g, libwine, wine64, wine]
  toolkit:
    usr: [usr/*]
  snapshot: 20261121T151544Z
  packages:
  - {file: pool/main/libb/libbsd/libbsd0_0.12.2-2_arm64.deb, sha256: 6827c1b3ad8dcbf3478803f9150359433e3376a3bde01c4503888a22eb3924e3}
  - {file: pool/main/g/glibc/libc6_2.41-12+deb13u5_arm64.deb, sha256: 0966fc3da1a26cc57647c68b5736f791b6e7eb498173a7993f63b6c89b4ed4f5}
  - {file: pool/main/libd/libdrm/libdrm-amdgpu1_2.4.124-2_arm64.deb, sha256: e36c72774cc215818b48ee2174c7ad1d9a2bf89a09cdee7a7a128d288d8eef43}
  - {file: pool/main/libd/libdrm/libdrm-common_2.4.124-2_all.deb, sha256: 9a8a6c65c165e9964f106fb4ac710959b5d33e0790227e3ab6b27c4742d1254a}
  - {file: pool/main/libd/libdrm/libdrm2_2.4.124-2_arm64.deb, sha256: b535506630bb6a9a616bc07caf3b29915f980d8c3437852fb96ea64fb1a8a3f8}
  - {file: pool/main/libe/libedit/libedit2_3.1-20250104-1_arm64.deb, sha256: 496c31df89fac9cb7e98102fcc21daf887376dcd9914f6322c86dd5bd4360ff1}
  - {file: pool/main/e/elfutils/libelf1t64_0.192-4_arm64.deb, sha256: 815b4265c7d6c89c5bbad456bdeed7af893da6912c9d16cf4c581001927c0e37}
  - {file: pool/main/e/expat/libexpat1_2.9.0-1~deb13u1_arm64.deb, sha256: d9e1c50fcdad079fe16d77f1578adcc763be1bf7f2da7fa8adca7010b0c84c83}
  - {file: pool/main/libf/libffi/libffi8_3.4.8-2_arm64.deb, sha256: d84a783b818f2386627604e64b793eb4ac5bb9ea1ba321a194a1c9c82fe09a01}
  - {file: pool/main/g/gcc-14/libgcc-s1_14.2.0-19_arm64.deb, sha256: 1108bc87879833d6d9a145f22a4a15cddb34e065b4b5f4b97bee586adbac2851}
  - {file: pool/main/l/llvm-toolchain-19/libllvm19_19.1.7-3+b1_arm64.deb, sha256: 8a48e1a49f7fcc3be74e697767d72902f4b03041401d1529bcfad1849df39148}
  - {file: pool/main/x/xz-utils/liblzma5_5.8.1-1+deb13u2_arm64.deb, sha256: 88f3aa499dc30edf01b9209ab40f11e37edfbecef971f84f4721de1874ed4827}
  - {file: pool/main/libm/libmd/libmd0_1.1.0-2+b1_arm64.deb, sha256: 772e86842fd3fa1816a0cfee4833a73996aaa550461491543b886b9c8f999052}
  - {file: pool/main/g/gcc-14/libstdc++6_14.2.0-19_arm64.deb, sha256: 6669b0c52a2e7c6af9adfdabce3ff6e286065cdfbc7b85280862b5f799daebee}
  - {file: pool/main/n/ncurses/libtinfo6_6.5+20250216-2_arm64.deb, sha256: 2a747f7fff3c2347c357387a7133df997410f07ba1b1df1a1461a97bd7fbc2fc}
  - {file: pool/main/v/vulkan-loader/libvulkan1_1.4.309.0-1_arm64.deb, sha256: f5f576d8b9e5703702a9f3254c8c5d130bef17da9db4aecd46ba86cec7a08930}
  - {file: pool/main/w/wayland/libwayland-client0_1.23.1-3_arm64.deb, sha256: 8abdc649e46470548c545f827e16f52e1bc16d05d4a3794e6dedb2d74ce58c9a}
  - {file: pool/main/libx/libx11/libx11-6_1.8.12-1_arm64.deb, sha256: 646f2d3f2165c8eebceb7f4aaca31e97a818bb11a045964833a9f764b738bac2}
  - {file: pool/main/libx/libx11/libx11-xcb1_1.8.12-1_arm64.deb, sha256: 1eafaa4295e129d6a81e742ab8da43194daa6b916199923c8cef8ad358985894}
  - {file: pool/main/libx/libxau/libxau6_1.0.11-1_arm64.deb, sha256: ac1061728670f4626adaa1288953a0e6fb801c9cae72ee1c3231e63e2609d23a}
  - {file: pool/main/libx/libxcb/libxcb-dri3-0_1.17.0-2+b1_arm64.deb, sha256: 247bf758dd78d6c285fdd47942ddacf4a3189fd50de4f0891c9bd9aea12da3a1}
  - {file: pool/main/libx/libxcb/libxcb-present0_1.17.0-2+b1_arm64.deb, sha256: 73521d715554a2230901d1d480465d6358b3083a5ce8801639595ffde6f31441}
  - {file: pool/main/libx/libxcb/libxcb-randr0_1.17.0-2+b1_arm64.deb, sha256: dbeb78d1d032959fe65548758ab12bfc6bb5919ec2984c3d871496b52aef929a}
  - {file: pool/main/libx/libxcb/libxcb-shm0_1.17.0-2+b1_arm64.deb, sha256: e9e871dc5d2f9265eb5d3028f0d0545cb6f8b748a68997b4c43f5a9416c7ead7}
  - {file: pool/main/libx/libxcb/libxcb-sync1_1.17.0-2+b1_arm64.deb, sha256: eb428ac77daac9e5eea8a4e9ba48d1d78cc8ca400e415c8e4628cc729c6f4749}
  - {file: pool/main/libx/libxcb/libxcb-xfixes0_1.17.0-2+b1_arm64.deb, sha256: 19cdb8502827bc010993e69eaba09c670024976f7edd35b2b504bd646b141b0a}
  - {file: pool/main/libx/libxcb/libxcb1_1.17.0-2+b1_arm64.deb, sha256: d0178198e80ed4cacdececabe2c112ec88c7a9258cc11a55b8e267ab14a90d82}
  - {file: pool/main/libx/libxdmcp/libxdmcp6_1.1.5-1_arm64.deb, sha256: e10bbb0802181992ecf091e9425171850eee16068729c109214ba4924f81fb52}
  - {file: pool/main/libx/libxml2/libxml2_2.12.7+dfsg+really2.9.14-2.1+deb13u3_arm64.deb, sha256: a66b9c960acef8ed9653223cbd00b155a92ebb758ea13a788c41609246c23bc7}
  - {file: pool/main/libx/libxshmfence/libxshmfence1_1.3.3-1_arm64.deb, sha256: 34b494c83cebcf138d1f87c2cbdd5ee8efe9da2befbd69c2a025b0e214c64d2d}
  - {file: pool/main/z/z3/libz3-4_4.13.3-1_arm64.deb, sha256: 29a7b924a5a38c9ac4e2a64aa11586a9c54f26b579b18e4f75adf8f7c1106e45}
  - {file: pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-1_arm64.deb, sha256: 924540bd59fdbfa77a0604360efdaca54411a43daf11c7e002a3c64791b67448}
  - {file: pool/main/m/mesa/mesa-vulkan-drivers_25.0.7-2+deb13u1_arm64.deb, sha256: b73e1b64f26d55c981339533f3eb64397fda4a8e86dd5593ed15e1c48711141d}
  - {file: pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.1-1+deb13u1_arm64.deb, sha256: 0e41b3d7ad8ad7fcd36dd4d61ca91a70018478fc4af652e044f4be770784ddff}
  - {file: pool/main/w/wine/libwine_10.0~repack-6_arm64.deb, sha256: 91ad3178ec42932060a02b2735d40e4b7507704995e091aab2d96679178569f2}
  - {file: pool/main/w/wine/wine64_10.0~repack-6_arm64.deb, sha256: b292ec1c66b4ec10f3038e712d00f30d251765986ffda6ba294ebb41467dde02}
  - {file: pool/main/w/wine/wine_10.0~repack-6_all.deb, sha256: fac371d73c676c7d32b7cb619c4531856c268f0b28a2719816b5881e405cfd67}
