# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
compiler: zig
triple: aarch64-windows-gnu
glibc: '2.28'
specs: [zig_impl_linux-64=0.15.2, llvm-tools, cmake, ninja, ccache]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: c-ares, version: 1.34.8, build: hebe6cf0_2, subdir: linux-64, sha256: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: ccache, version: '4.14', build: h420ae53_0, subdir: linux-64, sha256: adace394e3f21541d1740b64f8f683cb6f6b9693fe419f49d4460a076090675d}
- {name: cmake, version: 4.4.4, build: hff7ac6b_0, subdir: linux-64, sha256: 1c04749bc4a45d5712ba81d7bf38204f6f3a53803b8c223571e7a0a1e1dbbebf}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: keyutils, version: 1.6.3, build: h7cc23a3_1, subdir: linux-64, sha256: dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963}
- {name: krb5, version: 1.22.2, build: hbc21106_2, subdir: linux-64, sha256: 2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4}
- {name: libclang-cpp20.1, version: 20.1.8, build: default_hc302687_17, subdir: linux-64, sha256: 419581357acbd32f662d48b7d96ef59f3f8b527098653f7910708e2a7a349906}
- {name: libcurl, version: 8.23.0, build: ha042cf0_0, subdir: linux-64, sha256: d2db14d80efb4f2e76e76561c633f1767f7543987f2bcb54a067a9d264d432ab}
- {name: libedit, version: 3.1.20260512, build: pl5321h373387f_0, subdir: linux-64, sha256: 45301f14f4eb66da57cfaf2d265f3eeee73f8b07e99614ee3afc5b26eea91126}
- {name: libev, version: '4.33', build: h280c20c_3, subdir: linux-64, sha256: e4418f68d01a6307c4431b585c71b584f40189877364e542ee87deb777f5e85b}
- {name: libexpat, version: 2.8.5, build: hd2095e1_0, subdir: linux-64, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libhiredis, version: 1.3.0, build: h5888daf_1, subdir: linux-64, sha256: 5638e321719590b00826d218431d5028d1a22a76f281532ce621d9a40d5e0f42}
- {name: libiconv, version: '1.18', build: h0cb94f2_3, subdir: linux-64, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6}
- {name: libllvm20, version: 20.1.8, build: hf7376ad_1, subdir: linux-64, sha256: bd2981488f63afbc234f6c7759f8363c63faf38dd0f4e64f48ef5a06541c12b4}
- {name: libllvm22, version: 22.1.2, build: hf7376ad_0, subdir: linux-64, sha256: eda0013a9979d142f520747e3621749c493f5fbc8f9d13a52ac7a2b699338e7c}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libnghttp2, version: 1.68.1, build: h74cf4be_1, subdir: linux-64, sha256: 11a2f54a6f391e25738bce0023e6ef499600147bbcf21c1fa69d2e251b03cc6a}
- {name: libpsl, version: 0.23.1, build: hd9e3e90_1, subdir: linux-64, sha256: 09e8effdc89bc5d021349318d32b85594f5b8d8e3ab8f90a85b81f8fe695a566}
- {name: libssh2, version: 1.11.1, build: h6154650_1, subdir: linux-64, sha256: 7e463000fa1cba3f3a6597b776f6ab301d425a96e3bc20d0d9d76a3b9f237aa3}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libuv, version: 1.52.1, build: h280c20c_1, subdir: linux-64, sha256: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6}
- {name: libxml2, version: 2.15.4, build: h7df9aa5_1, subdir: linux-64, sha256: 8c32be9e8720bc413d2b4267517459d7d71fad4a5f398a2aa8319b6d7b8a00e6}
- {name: libxml2-16, version: 2.15.4, build: hf3af7cc_1, subdir: linux-64, sha256: d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: llvm-tools, version: 22.1.2, build: hb700be7_0, subdir: linux-64, sha256: 0b76b5d5a3456989919f9ec9963047ebc8c42e1468429d202a7357ebecef7285}
- {name: llvm-tools-22, version: 22.1.2, build: h3b15d91_0, subdir: linux-64, sha256: 49bf66713fb98ed3c4d158c094c5a278857a4f6ee8b00770f0cad2325ae1afa6}
- {name: ncurses, version: '6.6', build: hdb14827_1, subdir: linux-64, sha256: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3}
- {name: ninja, version: 1.13.2, build: h171cf75_1, subdir: linux-64, sha256: 2b5f2e865122f9fc0637f520a7cb22e16b9727b2db6761ee16cb5e6404412c81}
- {name: openssl, version: 3.6.5, build: h781a0a9_0, subdir: linux-64, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
- {name: rhash, version: 1.4.6, build: hb03c661_2, subdir: linux-64, sha256: 186a5b225077ad5f4656966da947d43307101950751ef4a239b455588756b4e1}
- {name: xxhash, version: 0.8.3, build: hec8ed23_1, subdir: linux-64, sha256: 540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50}
- {name: zig_impl_linux-64, version: 0.15.2, build: h79395d0_15, subdir: linux-64, sha256: 4c0f1c18284dff9edd9216bff4bc6f88679d8657f4244d6cd8ea597452172d82}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
