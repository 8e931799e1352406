# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [mesa-lavapipe, libvulkan-loader]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: libdrm, version: 2.4.129, build: h7cc23a3_0, subdir: linux-64, sha256: ea46b0ca0fa16af1f8b329b740e6cd8b4577c5378fa8717b28a885f70668633d}
- {name: libexpat, version: 2.8.5, build: hd2095e1_0, subdir: linux-64, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libiconv, version: '1.18', build: h0cb94f2_3, subdir: linux-64, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6}
- {name: libllvm23, version: 23.1.3, build: h474f4eb_0, subdir: linux-64, sha256: 7ce347e2da1502442d4df406101cfaf429927b7a9410badadd3f147d3cbf2d00}
- {name: libllvmspirv23, version: 23.1.1, build: h7ef34fa_0, subdir: linux-64, sha256: e6f6bdd822098bb6703601650e29e134b3c3e0ae00a59d206c2afd433f187611}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libpciaccess, version: '0.19', build: hb03c661_1, subdir: linux-64, sha256: addc80c69d362a9e6c40305c493139a8e9ee504b2f45a6687dbdaa9da3c6183c}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libvulkan-loader, version: 1.4.357.0, build: h0e34353_2, subdir: linux-64, sha256: a70c25b66321ee77f9892b205e3247263c400803f543dc8aca53d569a59c5a77}
- {name: libxcb, version: 1.17.0, build: hb83e432_2, subdir: linux-64, sha256: 7b49e6fd2a584b7f072943e6adf4149677af5121246975278804782d37752837}
- {name: libxml2, version: 2.15.4, build: h7df9aa5_1, subdir: linux-64, sha256: 8c32be9e8720bc413d2b4267517459d7d71fad4a5f398a2aa8319b6d7b8a00e6}
- {name: libxml2-16, version: 2.15.4, build: hf3af7cc_1, subdir: linux-64, sha256: d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: mesa-lavapipe, version: 26.2.3, build: h1d927ee_0, subdir: linux-64, sha256: b33364c47fb374dd6ddd8aa01ad811bd5b658a6427cefd2a14a5e11474390e18}
- {name: pthread-stubs, version: '0.4', build: h7cc23a3_1004, subdir: linux-64, sha256: 4a44fd00ea73b79ca2c89b0727b9ccf61c506ead71e67a9abfa4c590042b5a4a}
- {name: spirv-tools, version: '2026.4', build: h7148c6a_0, subdir: linux-64, sha256: a24d01b6ebb6050734eb305ed08ba194b40f0d6682244485bb94f9c5f3588095}
- {name: xorg-libx11, version: 1.8.13, build: he1eb515_1, subdir: linux-64, sha256: 68053eebfa9f0d91666786c8fb5839d989aa9b869add92cb8815228bb2d7302c}
- {name: xorg-libxau, version: 1.0.12, build: h7cc23a3_2, subdir: linux-64, sha256: 3ec065b94554dc48a4ca582a960a5484bc166b26e83ce0954653e08d17e8bd53}
- {name: xorg-libxdmcp, version: 1.1.5, build: h7cc23a3_2, subdir: linux-64, sha256: 8a095df9bc1d2e50f2504ce8858a047ae29ea634aad6cc0b43298c63361da6d9}
- {name: xorg-libxext, version: 1.3.7, build: h7cc23a3_1, subdir: linux-64, sha256: aa9bbe8b278aacc194e280ff5037f9f9a1f2c5b33ed97de8e7f01cfbe90dda43}
- {name: xorg-libxrandr, version: 1.5.5, build: h7cc23a3_1, subdir: linux-64, sha256: 05a7f25d7f7f5cd32b27a019233ece97167fd8ade255bc13a0e49e53387f4c30}
- {name: xorg-libxrender, version: 0.9.12, build: hb03c661_1, subdir: linux-64, sha256: 6901f91d398811e4ec89d7e20a69abac02a7bfebfaf073338b7ea3d1a99685b7}
- {name: xorg-libxshmfence, version: 1.3.3, build: hb9d3cd8_0, subdir: linux-64, sha256: c0830fe9fa78d609cd9021f797307e7e0715ef5122be3f784765dad1b4d8a193}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
