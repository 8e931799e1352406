# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [gcc_impl_linux-64=14, gxx_impl_linux-64=14, sysroot_linux-64=2.17, cmake, ninja, ccache, cuda-version=12.9, cuda-nvcc-tools, cuda-nvcc-dev_linux-64, cuda-nvvm-tools, cuda-nvvm-impl, cuda-crt-tools,
  cuda-cudart-dev, cuda-cudart-static, libcublas-dev, cuda-cccl, cuda-driver-dev, cuda-cuobjdump, cuda-nvml-dev]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: binutils_impl_linux-64, version: 2.46.1, build: default_hfdba357_103, subdir: linux-64, sha256: 98f9ddc6dc5d56a824b7eaea5bab6ad4bb47642288fc70d6b1b4024ac39d5595}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: c-ares, version: 1.34.8, build: hebe6cf0_2, subdir: linux-64, sha256: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: ccache, version: '4.14', build: h420ae53_0, subdir: linux-64, sha256: adace394e3f21541d1740b64f8f683cb6f6b9693fe419f49d4460a076090675d}
- {name: cccl, version: 2.8.2, build: h7ab4013_0, subdir: linux-64, sha256: 0b419894748995a213eacba0bd8a96ceef857e1b75b4b3b0d0b5c599f73d129d}
- {name: cmake, version: 4.4.4, build: hff7ac6b_0, subdir: linux-64, sha256: 1c04749bc4a45d5712ba81d7bf38204f6f3a53803b8c223571e7a0a1e1dbbebf}
- {name: cuda-cccl, version: 12.9.27, build: ha770c72_0, subdir: linux-64, sha256: 501d37608d6f2fa5eff6270d782fd84cd3a8375aff23548dd16a1eae5149b176}
- {name: cuda-cccl_linux-64, version: 12.9.27, build: ha770c72_0, subdir: noarch, sha256: 2ee3b9564ca326226e5cda41d11b251482df8e7c757e333d28ec75213c75d126}
- {name: cuda-crt-dev_linux-64, version: 12.9.86, build: ha770c72_2, subdir: noarch, sha256: e6257534c4b4b6b8a1192f84191c34906ab9968c92680fa09f639e7846a87304}
- {name: cuda-crt-tools, version: 12.9.86, build: ha770c72_2, subdir: linux-64, sha256: 2da9964591af14ba11b2379bed01d56e7185260ee0998d1a939add7fb752db45}
- {name: cuda-cudart, version: 12.9.79, build: h5888daf_0, subdir: linux-64, sha256: 57d1294ecfaf9dc8cdb5fc4be3e63ebc7614538bddb5de53cfd9b1b7de43aed5}
- {name: cuda-cudart-dev, version: 12.9.79, build: h5888daf_0, subdir: linux-64, sha256: 04d8235cb3cb3510c0492c3515a9d1a6053b50ef39be42b60cafb05044b5f4c6}
- {name: cuda-cudart-dev_linux-64, version: 12.9.79, build: h3f2d84a_0, subdir: noarch, sha256: ffe86ed0144315b276f18020d836c8ef05bf971054cf7c3eb167af92494080d5}
- {name: cuda-cudart-static, version: 12.9.79, build: h5888daf_0, subdir: linux-64, sha256: 6261e1d9af80e1ec308e3e5e2ff825d189ef922d24093beaf6efca12e67ce060}
- {name: cuda-cudart-static_linux-64, version: 12.9.79, build: h3f2d84a_0, subdir: noarch, sha256: d435f8a19b59b52ce460ee3a6bfd877288a0d1d645119a6ba60f1c3627dc5032}
- {name: cuda-cudart_linux-64, version: 12.9.79, build: h3f2d84a_0, subdir: noarch, sha256: 6cde0ace2b995b49d0db2eefb7bc30bf00ffc06bb98ef7113632dec8f8907475}
- {name: cuda-cuobjdump, version: 12.9.82, build: hffce074_1, subdir: linux-64, sha256: 113c354cb176eee131cc193507214a471bef73e000f5a143f7367c0e48d92959}
- {name: cuda-driver-dev, version: 12.9.79, build: h5888daf_0, subdir: linux-64, sha256: 1aed57d1c2473f989c06a1aee16c7b017875ddf0dc58149192aee47632aab6d4}
- {name: cuda-driver-dev_linux-64, version: 12.9.79, build: h3f2d84a_0, subdir: noarch, sha256: a15574d966e73135a79d5e6570c87e13accdb44bd432449b5deea71644ad442c}
- {name: cuda-nvcc-dev_linux-64, version: 12.9.86, build: he91c749_2, subdir: noarch, sha256: a1672a34439a72869de9e011e935d41b62fc8dfb1a2700e85ed8a7a129b79981}
- {name: cuda-nvcc-tools, version: 12.9.86, build: he02047a_2, subdir: linux-64, sha256: 0e849be7b5e4832ca218ec2c48a9ba3a15a984f629e2e54f38a53f4f57220341}
- {name: cuda-nvdisasm, version: 12.9.88, build: hffce074_1, subdir: linux-64, sha256: 6851de88381f2ea0cbc5d18a91ae8a8ff6e682c6ee58c03c922902a0c25eb1a7}
- {name: cuda-nvml-dev, version: 12.9.79, build: hffce074_1, subdir: linux-64, sha256: 82138fc5a18e0b3204749f8690936976a822d79bac35c525b6fad3554fd19bc3}
- {name: cuda-nvrtc, version: 12.9.86, build: hecca717_1, subdir: linux-64, sha256: 68f81268c25befa9b70dc49af469ab0eb131960e3700b9a4edb46a32da343a28}
- {name: cuda-nvvm-dev_linux-64, version: 12.9.86, build: ha770c72_2, subdir: noarch, sha256: 522722dcaffd133e0c7500c69dc70e21ac34d6762dcbaabfe847439f944028f0}
- {name: cuda-nvvm-impl, version: 12.9.86, build: h4bc722e_2, subdir: linux-64, sha256: f4d34556174e4faa9d374ba2244707082870e1bbc1bb441ad3d9d2cea37da6af}
- {name: cuda-nvvm-tools, version: 12.9.86, build: h4bc722e_2, subdir: linux-64, sha256: 45f5e881ed0d973132a5475a0b5c066db6e748ef3a831a14dba8374b252e0067}
- {name: cuda-version, version: '12.9', build: h4f385c5_3, subdir: noarch, sha256: 5f5f428031933f117ff9f7fcc650e6ea1b3fef5936cf84aa24af79167513b656}
- {name: gcc_impl_linux-64, version: 14.4.0, build: h4b2a866_7, subdir: linux-64, sha256: fe3d0c2cbd59755ddd8364c79b8e1a09b3125581d9df07170f102bc150740632}
- {name: gxx_impl_linux-64, version: 14.4.0, build: hc436dd5_7, subdir: linux-64, sha256: 8082bf31bf210f55ab3e69bbc301e5131b8fe2986c743b4d4486d469dc737ac3}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: kernel-headers_linux-64, version: 3.10.0, build: he073ed8_18, subdir: noarch, sha256: a922841ad80bd7b222502e65c07ecb67e4176c4fa5b03678a005f39fcc98be4b}
- {name: keyutils, version: 1.6.3, build: h7cc23a3_1, subdir: linux-64, sha256: dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963}
- {name: krb5, version: 1.22.2, build: hbc21106_2, subdir: linux-64, sha256: 2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4}
- {name: ld_impl_linux-64, version: 2.46.1, build: default_hbd61a6d_103, subdir: linux-64, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28}
- {name: libcublas, version: 12.9.2.10, build: h676940d_0, subdir: linux-64, sha256: 16666002786d59dd7d62ddbeffe08c4118d882c986c6bf72443c7f983c24fb0a}
- {name: libcublas-dev, version: 12.9.2.10, build: h676940d_0, subdir: linux-64, sha256: 3a68ef147c0a7fdd59286e49c4dd1a03be9ea6180b12ee5324ecd555c17419bb}
- {name: libcurl, version: 8.23.0, build: ha042cf0_0, subdir: linux-64, sha256: d2db14d80efb4f2e76e76561c633f1767f7543987f2bcb54a067a9d264d432ab}
- {name: libedit, version: 3.1.20260512, build: pl5321h373387f_0, subdir: linux-64, sha256: 45301f14f4eb66da57cfaf2d265f3eeee73f8b07e99614ee3afc5b26eea91126}
- {name: libev, version: '4.33', build: h280c20c_3, subdir: linux-64, sha256: e4418f68d01a6307c4431b585c71b584f40189877364e542ee87deb777f5e85b}
- {name: libexpat, version: 2.8.5, build: hd2095e1_0, subdir: linux-64, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgcc-devel_linux-64, version: 14.4.0, build: hd9a9cd0_107, subdir: noarch, sha256: fb09fdc5d12cc929ff0af73fbd7cf33be7b473a46fe11353a21ec1ffa468c657}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libhiredis, version: 1.3.0, build: h5888daf_1, subdir: linux-64, sha256: 5638e321719590b00826d218431d5028d1a22a76f281532ce621d9a40d5e0f42}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libnghttp2, version: 1.68.1, build: h74cf4be_1, subdir: linux-64, sha256: 11a2f54a6f391e25738bce0023e6ef499600147bbcf21c1fa69d2e251b03cc6a}
- {name: libnvptxcompiler-dev_linux-64, version: 12.9.86, build: ha770c72_2, subdir: noarch, sha256: 17952c32eac197a59c119fdf3fb6f08c6a29c225a80bae141ac904ad212b87dd}
- {name: libpsl, version: 0.23.1, build: hd9e3e90_1, subdir: linux-64, sha256: 09e8effdc89bc5d021349318d32b85594f5b8d8e3ab8f90a85b81f8fe695a566}
- {name: libsanitizer, version: 14.4.0, build: hf39dbba_7, subdir: linux-64, sha256: 7a4c47d699e6e9640aa8061f461ab31e71ba7d41994a451ea1e79a3801e8f6c3}
- {name: libssh2, version: 1.11.1, build: h6154650_1, subdir: linux-64, sha256: 7e463000fa1cba3f3a6597b776f6ab301d425a96e3bc20d0d9d76a3b9f237aa3}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libstdcxx-devel_linux-64, version: 14.4.0, build: ha5b54cb_107, subdir: noarch, sha256: a518b2878cecd324082d334d36907156b68074b18736c111b15ff34efcb22aaf}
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
wheels:
  specs:
    x86_64: [nvidia-cuda-cccl==13.3.4.3.*]
  toolkit:
    include: [nvidia/cu13/include/cccl]
  packages:
  - {file: nvidia_cuda_cccl-13.3.4.3.1-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl, sha256: 48ba8e44a1162face51306d5bfd67604d9949be5acb9105dbb93734d2df8b3a4}
