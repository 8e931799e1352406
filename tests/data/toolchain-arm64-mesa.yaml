# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: arm64
debian:
  suite: forky
  arch: arm64
  names: [libbsd0, libc6, libdisplay-info3, libdrm-amdgpu1, libdrm2, libedit2, libelf1t64, libexpat1, libffi8, libgcc-s1, libllvm21, libmd0, libpng16-16t64, libstdc++6, libtinfo6, libvulkan1, libwayland-client0,
    libx11-6, libx11-xcb1, libxau6, libxcb-dri3-0, libxcb-present0, libxcb-randr0, libxcb-shm0, libxcb-sync1, libxcb-xfixes0, libxcb1, libxdmcp6, libxml2-16, libxshmfence1, libz3-4, libzstd1, mesa-vulkan-drivers,
    zlib1g]
  toolkit:
    usr: [usr/*]
  snapshot: 20261030T140801Z
  packages:
  - {file: pool/main/libb/libbsd/libbsd0_0.12.2-3_arm64.deb, sha256: 2e4ebe1b975367700ae4a45970e67a6c477043b891827f09c941ea5859f6a8ca}
  - {file: pool/main/g/glibc/libc6_2.43-7_arm64.deb, sha256: 2315e75157bf67622bb435724de8be3c4c6f5bb33f3f26e8310842ea66093c74}
  - {file: pool/main/libd/libdisplay-info/libdisplay-info3_0.3.0-1+b1_arm64.deb, sha256: 96ada7f7f0cd50abd3bc506d8626b8ac421efa3d53413eaba1837807fcfafa42}
  - {file: pool/main/libd/libdrm/libdrm-amdgpu1_2.4.134-3_arm64.deb, sha256: fabe0d8d121f4580416282188e53e8ebf1db72c40cc8d4c6fcbae5066c53ff89}
  - {file: pool/main/libd/libdrm/libdrm2_2.4.134-3_arm64.deb, sha256: 1df69d19f0b01148abbd589e80db5b4aa39bf4e0b9409ca1b3fa458acea2baa0}
  - {file: pool/main/libe/libedit/libedit2_3.1-20260512-1_arm64.deb, sha256: fa75fe1893a77cc4473945158fc186d96bcb4b32e517e1e3dc633e0b760c2d12}
  - {file: pool/main/e/elfutils/libelf1t64_0.196-1_arm64.deb, sha256: ead8a1244824d982ce51fb82be4904312d5dc44ddc157e589def58c257738476}
  - {file: pool/main/e/expat/libexpat1_2.9.0-1_arm64.deb, sha256: 810a63c52c8ff78f30f04da8c78f133a34c24504caed3f9e673ddda0c878f53d}
  - {file: pool/main/libf/libffi/libffi8_3.8.0-2_arm64.deb, sha256: b6e6930ad3b9423237fb64bcf5fb65fdd36890613b7f083094fcf16041c5e851}
  - {file: pool/main/g/gcc-16/libgcc-s1_16.2.0-3_arm64.deb, sha256: 0b64848c56954c919709a045dc77972d5787922e3585795bfe2fcb1009647bad}
  - {file: pool/main/l/llvm-toolchain-21/libllvm21_21.1.8-13_arm64.deb, sha256: bc945512a8145da8ef2ecf82f964d358affa6635a19349e4e41b9890e43b6b31}
  - {file: pool/main/libm/libmd/libmd0_1.3.0-1_arm64.deb, sha256: 7237eae7065e13453f7766f5bccb72cf7d062f87c59c783dfca391f5936f347e}
  - {file: pool/main/libp/libpng1.6/libpng16-16t64_1.6.59-1_arm64.deb, sha256: ce774653bdd2fc0b284d7c98f61c2ec84605d660e0f6d528979e961a71b5c241}
  - {file: pool/main/g/gcc-16/libstdc++6_16.2.0-3_arm64.deb, sha256: 33c35ea990a913d6e7013d6845b7f4aaed65b70ee01ceb7da86aa25129f866c6}
  - {file: pool/main/n/ncurses/libtinfo6_6.6+20260608-2_arm64.deb, sha256: 2ba77e68fbadd96dd7aa83399ab681593d5b48e951ae63e69a7a0650dfdfaf76}
  - {file: pool/main/v/vulkan-loader/libvulkan1_1.4.363.0-1_arm64.deb, sha256: f5d0bfaa1979362713ceb802de6a79067161d9cc85a9d708ec0da129b179d4eb}
  - {file: pool/main/w/wayland/libwayland-client0_1.26.0-1_arm64.deb, sha256: e074f9f761d79b29cf331b0a8bd726651e0760cc61012fc31db22df56a5f009e}
  - {file: pool/main/libx/libx11/libx11-6_1.8.13-1_arm64.deb, sha256: 3bdbe472e826f6c86ff640f2631c2d5b5b7b988ff7f26f8b2760fc00e948dcc7}
  - {file: pool/main/libx/libx11/libx11-xcb1_1.8.13-1_arm64.deb, sha256: 12abeb66fa6ed61953f423d7310952689e2ea4a007f11fe04c47191cd0a5874c}
  - {file: pool/main/libx/libxau/libxau6_1.0.11-1+b2_arm64.deb, sha256: 19fedd999557072f06b95493e66be33bed4c460a976e812f031190db3d848827}
  - {file: pool/main/libx/libxcb/libxcb-dri3-0_1.17.0-2+b2_arm64.deb, sha256: adc602585ca5de21770768fe3a49124a56a0a17713e5b92a2fcd18b879177347}
  - {file: pool/main/libx/libxcb/libxcb-present0_1.17.0-2+b2_arm64.deb, sha256: 6bc9e0f84c66b0f92ddbfa8f4ab9d192f326e7364b9506197737b1e27027db55}
  - {file: pool/main/libx/libxcb/libxcb-randr0_1.17.0-2+b2_arm64.deb, sha256: 3f5d7c3db2bb6ee8e038d5af9835c23d52f2a37f797089642d2e3c88d10c4e49}
  - {file: pool/main/libx/libxcb/libxcb-shm0_1.17.0-2+b2_arm64.deb, sha256: a877402b2aeef44fc4a97a503f9e3775ca3ef7ea499e3a60eaeae4b6c9238fac}
  - {file: pool/main/libx/libxcb/libxcb-sync1_1.17.0-2+b2_arm64.deb, sha256: daee5093f316a6da8f13687d21d6cd2381858d591df8d5ecd003991f6f4762be}
  - {file: pool/main/libx/libxcb/libxcb-xfixes0_1.17.0-2+b2_arm64.deb, sha256: ee26c1c1b2db3834713c47f397274883ddf680765d5980a6afbcabb8810b478e}
  - {file: pool/main/libx/libxcb/libxcb1_1.17.0-2+b2_arm64.deb, sha256: 65da730d6bb5e167ba2e391990a62b4a52b5f9ebdb837f8578f0962b7bcf37f8}
  - {file: pool/main/libx/libxdmcp/libxdmcp6_1.1.5-2+b1_arm64.deb, sha256: 422afbf863c6a592d49582bcad5e96c474372dc9596885204a8390275bdf7ab9}
  - {file: pool/main/libx/libxml2/libxml2-16_2.15.4+dfsg-1+b1_arm64.deb, sha256: 06acef645b03587c3c848c4c5859d9c29f1e2bbfe76b5e64f12838398c523f22}
  - {file: pool/main/libx/libxshmfence/libxshmfence1_1.3.3-1+b2_arm64.deb, sha256: 1518768aaea47932532e27e4786b6c8a170b7d76d2a4e5708c3629eef6ba7262}
  - {file: pool/main/z/z3/libz3-4_4.13.3-1.1_arm64.deb, sha256: 85887321b2ad48a5c94d78a51d68561e5ebe22aae794b94d32316ce839361320}
  - {file: pool/main/libz/libzstd/libzstd1_1.5.7+dfsg-4_arm64.deb, sha256: e99e6e244d6c80f1c8e96cb68bb04bffc6848b12e3dcc5a35f6a775e4332e936}
  - {file: pool/main/m/mesa/mesa-vulkan-drivers_26.1.6-1_arm64.deb, sha256: d1b09ca770457035f374a2e7eea90e034c20b4799fde89e54122fd5bec5d9694}
  - {file: pool/main/z/zlib/zlib1g_1.3.dfsg+really1.3.2-3_arm64.deb, sha256: a77a1a137da4f6e440fa638b00a60dc3d7124e9678402ea5335bc02e75bf267e}
