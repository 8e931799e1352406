# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: rocm
debian:
  suite: forky
  names: [libbsd0, libc6, libdrm-amdgpu1, libdrm-common, libdrm2, libedit2, libelf1t64, libffi8, libgcc-s1, libllvm22, libmd0, libnuma1, libstdc++6, libtinfo6, libxml2-16, libz3-4, libzstd1, zlib1g]
  toolkit:
    usr: [usr/*]
  snapshot: 20261030T140801Z
  packages:
  - {file: pool/main/libb/libbsd/libbsd0_0.12.2-3_amd64.deb, sha256: 0383e47d704a5e58080606cbcafd2f2aa725702767ccf8b877fb224d04ff38c5}
  - {file: pool/main/g/glibc/libc6_2.43-7_amd64.deb, sha256: 5c71715c51103beb4fbba9fe9f8dff604af6610dfa71c70bff342f54a7860803}
  - {file: pool/main/libd/libdrm/libdrm-amdgpu1_2.4.134-3_amd64.deb, sha256: b7282a3422545c6cb488c3f4f5740844ad06c31030e7b9600700342a807ff519}
  - {file: pool/main/libd/libdrm/libdrm-common_2.4.134-3_all.deb, sha256: 89127ee70fd643f0f1c1fe294bfda51315ea4e92234500211f9956351706363f}
  - {file: pool/main/libd/libdrm/libdrm2_2.4.134-3_amd64.deb, sha256: e1a841ed70c7b7bbd9a03f41c781101d668db0d35b4eee58d7705a6c32b88aaa}
  - {file: pool/main/libe/libedit/libedit2_3.1-20260512-1_amd64.deb, sha256: 85133718b6f81f44c88c4d95162e4e39af1521fbbd97d108d36294a37076a4cd}
  - {file: pool/main/e/elfutils/libelf1t64_0.196-1_amd64.deb, sha256: dde2ab88aebdc4dfc017c5309cd17917f7230f1684fb82551390089cf0b7ced1}
  - {file: pool/main/libf/libffi/libffi8_3.8.0-2_amd64.deb, sha256: 8f52979b2f3831088c419aae858f10fd3ad7e42cc6c1d28967bae996a98223a4}
  - {file: pool/main/g/gcc-16/libgcc-s1_16.2.0-3_amd64.deb, sha256: e716dc8baad27e884c45ff83a76955047a7a9e33a80e94f9459ee996ebb800b0}
  - {file: pool/main/l/llvm-toolchain-22/libllvm22_22.1.8-1+b2_amd64.deb, sha256: 5dc02e99a7946a1c03372a6c28248b4fbd56788b987341a9f92f260798c51ed0}
  - {file: pool/main/libm/libmd/libmd0_1.3.0-1_amd64.deb, sha256: b93615e08319799bedd98a68643d607b06a7713365f829fb3cae131f8a3b81b1}
  - {file: pool/main/n/numactl/libnuma1_2.0.19-1+b2_amd64.deb, sha256: c4175eb2a991806b5f683f7b2a6a9e444f310058763070b30417e1f1021cf04c}
  - {file: pool/main/g/gcc-16/libstdc++6_16.2.0-3_amd64.deb, sha256: 7c9e1a89e6c0b9202699957b469c06d0b86f5c97e86c1ff912b6502ddd8793b6}
  - {file: pool/main/n/ncurses/libtinfo6_6.6+20260608-2_amd64.deb, sha256: 14682d1f6e35df22df0fe1eb2c09418aff0e29e2ea5a7bc0aa1bcd37192ba5a7}
  - {file: pool/main/libx/libxml2/libxml2-16_2.15.4+dfsg-1+b1_amd64.deb, sha256: f2b4d9acff743ff71f5409ae301452ebbb37d0d8709cf46fc9ec755d7df803ff}
  - {file: pool/main/z/z3/libz3-4_4.13.3-1.1_amd64.deb, sha256: 17a0b6d5dba8db60732334ae3eb6be5f0c58f72a77304311add514a4d55bc434}
  - {file: pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-4_amd64.deb, sha256: 93e7930e4c25b918f1dd980cc1c6d4487654a248f5fa71eacb976ed7bbe954bd}
  - {file: pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.2-3_amd64.deb, sha256: 52c585b07bea72ef36df9ddd5d1937f4739d3caec057d827954baec256292651}
