# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [gcc_impl_linux-64=11, gxx_impl_linux-64=11, sysroot_linux-64=2.17, cmake, ninja, ccache]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: binutils_impl_linux-64, version: 2.46.1, build: default_hfdba357_103, subdir: linux-64, sha256: 98f9ddc6dc5d56a824b7eaea5bab6ad4bb47642288fc70d6b1b4024ac39d5595}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: c-ares, version: 1.34.8, build: hebe6cf0_2, subdir: linux-64, sha256: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: ccache, version: '4.14', build: h420ae53_0, subdir: linux-64, sha256: adace394e3f21541d1740b64f8f683cb6f6b9693fe419f49d4460a076090675d}
- {name: cmake, version: 4.4.4, build: hff7ac6b_0, subdir: linux-64, sha256: 1c04749bc4a45d5712ba81d7bf38204f6f3a53803b8c223571e7a0a1e1dbbebf}
- {name: gcc_impl_linux-64, version: 11.4.0, build: h00c12a0_13, subdir: linux-64, sha256: 92d19dcacde45abe3011d559d34db72f5d038ad2e78b5d6ea54ff3819a26f244}
- {name: gxx_impl_linux-64, version: 11.4.0, build: h634f3ee_13, subdir: linux-64, sha256: ba6cd472e28268a6de1d4af74bafd9034789c132b15c38e727900fe6b85ebdb7}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: kernel-headers_linux-64, version: 3.10.0, build: he073ed8_18, subdir: noarch, sha256: a922841ad80bd7b222502e65c07ecb67e4176c4fa5b03678a005f39fcc98be4b}
- {name: keyutils, version: 1.6.3, build: h7cc23a3_1, subdir: linux-64, sha256: dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963}
- {name: krb5, version: 1.22.2, build: hbc21106_2, subdir: linux-64, sha256: 2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4}
- {name: ld_impl_linux-64, version: 2.46.1, build: default_hbd61a6d_103, subdir: linux-64, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28}
- {name: libcurl, version: 8.23.0, build: ha042cf0_0, subdir: linux-64, sha256: d2db14d80efb4f2e76e76561c633f1767f7543987f2bcb54a067a9d264d432ab}
- {name: libedit, version: 3.1.20260512, build: pl5321h373387f_0, subdir: linux-64, sha256: 45301f14f4eb66da57cfaf2d265f3eeee73f8b07e99614ee3afc5b26eea91126}
- {name: libev, version: '4.33', build: h280c20c_3, subdir: linux-64, sha256: e4418f68d01a6307c4431b585c71b584f40189877364e542ee87deb777f5e85b}
- {name: libexpat, version: 2.8.5, build: hd2095e1_0, subdir: linux-64, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgcc-devel_linux-64, version: 11.4.0, build: h8f596e0_113, subdir: noarch, sha256: 45fe07880c918baf144377abfdaf0d409617ceb1758f28e022e83615b9f67863}
- {name: libgcc-ng, version: 16.2.0, build: h69a702a_7, subdir: linux-64, sha256: 03b54d7008de080a17cc2174b0e4acd6d06e1c981b2eb19846f46d8f59966034}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libhiredis, version: 1.3.0, build: h5888daf_1, subdir: linux-64, sha256: 5638e321719590b00826d218431d5028d1a22a76f281532ce621d9a40d5e0f42}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libnghttp2, version: 1.68.1, build: h74cf4be_1, subdir: linux-64, sha256: 11a2f54a6f391e25738bce0023e6ef499600147bbcf21c1fa69d2e251b03cc6a}
- {name: libpsl, version: 0.23.1, build: hd9e3e90_1, subdir: linux-64, sha256: 09e8effdc89bc5d021349318d32b85594f5b8d8e3ab8f90a85b81f8fe695a566}
- {name: libsanitizer, version: 11.4.0, build: h5763a12_13, subdir: linux-64, sha256: c565078a650e3bab45b63d43c34cea10b1169560547d032a04297560849c362e}
- {name: libssh2, version: 1.11.1, build: h6154650_1, subdir: linux-64, sha256: 7e463000fa1cba3f3a6597b776f6ab301d425a96e3bc20d0d9d76a3b9f237aa3}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libstdcxx-devel_linux-64, version: 11.4.0, build: h8f596e0_113, subdir: noarch, sha256: 3bb19ec8f159db05b94e15905eeb7e9be6400567a210213480cd33cb59afb69a}
- {name: libstdcxx-ng, version: 16.2.0, build: hdf11a46_7, subdir: linux-64, sha256: 337f481db36cc357884f05f404ccd1b3a7e0fc1ee48ec5c884e4281d213bc863}
- {name: libuv, version: 1.52.1, build: h280c20c_1, subdir: linux-64, sha256: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: ncurses, version: '6.6', build: hdb14827_1, subdir: linux-64, sha256: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3}
- {name: ninja, version: 1.13.2, build: h171cf75_1, subdir: linux-64, sha256: 2b5f2e865122f9fc0637f520a7cb22e16b9727b2db6761ee16cb5e6404412c81}
- {name: openssl, version: 3.6.5, build: h781a0a9_0, subdir: linux-64, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
- {name: rhash, version: 1.4.6, build: hb03c661_2, subdir: linux-64, sha256: 186a5b225077ad5f4656966da947d43307101950751ef4a239b455588756b4e1}
- {name: sysroot_linux-64, version: '2.17', build: h0157908_18, subdir: noarch, sha256: 69ab5804bdd2e8e493d5709eebff382a72fab3e9af6adf93a237ccf8f7dbd624}
- {name: tzdata, version: 2026c, build: h151e31d_0, subdir: noarch, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8}
- {name: xxhash, version: 0.8.3, build: hec8ed23_1, subdir: linux-64, sha256: 540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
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
  snapshot: 20260711T161637Z
  packages:
  - {file: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-toolkit_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: d1156026e704fe0368b6295db06224ed00a727966fb13454f34e3f3102db0457}
  - {file: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-dev_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: dc63bf2fb94aaaf903e9bad0c35f631266077d016b34329ec7af456bd7fed5ec}
  - {file: pool/non-free/n/nvidia-cuda-toolkit/libcublas11_11.11.3.6~11.8.0-5~deb12u1_amd64.deb, sha256: 3d995cec30df45e0c6bbd9cbd4fefa1a0635294077066f81ecfa9ee92a49d144}
  - {file: pool/non-free/n/nvidia-cuda-toolkit/libcublaslt11_11.11.3.6~11.8.0-5~deb12u1_amd64.deb, sha256: 078aa59e43c8d8c58b816160c37391913c78c23185f81a98ee29bbdddf6d04a7}
  - {file: pool/non-free/n/nvidia-cuda-toolkit/libcudart11.0_11.8.89~11.8.0-5~deb12u1_amd64.deb, sha256: 6c0e4052f5cb7ffcd70989110ed51af7c506ff7dc60d49900ae316ac9abaee29}
  - {file: pool/main/c/cub/libcub-dev_1.17.2-2_all.deb, sha256: 4a45bb1201d1cb96606574a3175d7bbed8a18f502e5ec679a0684835b74239a0}
  - {file: pool/main/libt/libthrust/libthrust-dev_1.17.2-2_all.deb, sha256: 6dfec6791b9e7de6fa556555c9295ccab79efbf02793f78330c818cd84c260ff}
  - {file: pool/main/libc/libcudacxx/libcu++-dev_1.8.1-2_all.deb, sha256: 76b27664a8b8c67b660c23056fe838080a8c6bf8725154805676f12d672b31c0}
  - {file: pool/non-free/n/nvidia-cuda-toolkit/libnvidia-ml-dev_11.8.86~11.8.0-5~deb12u1_amd64.deb, sha256: de7f0cd8093d3f91cec69ca6ef15ccf577f2ba6538f623f7300f3d5bb0b3a34f}
