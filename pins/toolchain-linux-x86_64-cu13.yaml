# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [gcc_impl_linux-64=14, gxx_impl_linux-64=14, sysroot_linux-64=2.17, cmake, ninja, ccache, cuda-version=13.0, cuda-nvcc-tools, cuda-nvcc-dev_linux-64, cuda-nvvm-tools, cuda-nvvm-impl, cuda-crt-tools,
  cuda-cudart-dev, cuda-cudart-static, libcublas-dev, cuda-cccl, cuda-driver-dev, cuda-cuobjdump]
alone: [cuda-nvml-dev=12.9]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: binutils_impl_linux-64, version: 2.46.1, build: default_hfdba357_103, subdir: linux-64, sha256: 98f9ddc6dc5d56a824b7eaea5bab6ad4bb47642288fc70d6b1b4024ac39d5595}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: c-ares, version: 1.34.8, build: hebe6cf0_2, subdir: linux-64, sha256: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: ccache, version: '4.14', build: h420ae53_0, subdir: linux-64, sha256: adace394e3f21541d1740b64f8f683cb6f6b9693fe419f49d4460a076090675d}
- {name: cccl, version: 3.0.1, build: hd4ab2ea_0, subdir: linux-64, sha256: 6fad74f2caeb9224d57349e50118baf4d8e8d00d6837a3767a8c00571f17b7b0}
- {name: cmake, version: 4.4.4, build: hff7ac6b_0, subdir: linux-64, sha256: 1c04749bc4a45d5712ba81d7bf38204f6f3a53803b8c223571e7a0a1e1dbbebf}
- {name: cuda-cccl, version: 13.0.85, build: ha770c72_0, subdir: linux-64, sha256: c54ec89f6233f774726d9bc13540adafed94c8470ae52d500092293e2a517dcb}
- {name: cuda-cccl_linux-64, version: 13.0.85, build: ha770c72_0, subdir: noarch, sha256: a6e372858d440e3adcea6902a013f9e5df5794ac414532bf21340919565406fc}
- {name: cuda-crt-dev_linux-64, version: 13.0.88, build: ha770c72_0, subdir: noarch, sha256: dff9f97d3c8f47e1e4b6d486401d11a2d8aa9474a07adbd177b042a8cb640e1f}
- {name: cuda-crt-tools, version: 13.0.88, build: ha770c72_0, subdir: linux-64, sha256: c7fc9f3c3f0c51678dc92b1caa46dbce35a1dc6e6176771f0a87272a22a35256}
- {name: cuda-cudart, version: 13.0.96, build: hecca717_0, subdir: linux-64, sha256: 22f6466441812649da65ef47792854e9552e566d7ac6c3682d81dbb480de529c}
- {name: cuda-cudart-dev, version: 13.0.96, build: hecca717_0, subdir: linux-64, sha256: 5af0357651051bc0a308eb007955d928dd6d6a5aafdc96e2868526fc2c87bda8}
- {name: cuda-cudart-dev_linux-64, version: 13.0.96, build: h376f20c_0, subdir: noarch, sha256: 9730992d8a9696cb740420a40340e8ae142e26ec42e0cb3a74c6bfb9f3d43d75}
- {name: cuda-cudart-static, version: 13.0.96, build: hecca717_0, subdir: linux-64, sha256: c158fb5fdb660181e480d50dcc9df40febeb313a9bbed71954093305373994ba}
- {name: cuda-cudart-static_linux-64, version: 13.0.96, build: h376f20c_0, subdir: noarch, sha256: b1b626540ff0e19f15036433f9c64aad5cc37b503e0cc7cbd4abeef678db63ab}
- {name: cuda-cudart_linux-64, version: 13.0.96, build: h376f20c_0, subdir: noarch, sha256: a24fc5d9d229328c4165c1e08a53717a804b70832ef5365ed3071c7e8ef2d72f}
- {name: cuda-cuobjdump, version: 13.0.85, build: hffce074_0, subdir: linux-64, sha256: 88053a4b9e33d32be79f772ad290d3fe1d2a0d100814064e924d86cb8ccb298d}
- {name: cuda-driver-dev, version: 13.0.96, build: hecca717_0, subdir: linux-64, sha256: cab052b146359daf545eb47e859744fd37e3164f261183e66bfc990350c16ba2}
- {name: cuda-driver-dev_linux-64, version: 13.0.96, build: h376f20c_0, subdir: noarch, sha256: 00baf846f6e109df717f8b1602118ad1c46e3ba9b1864d676e420e3544d416ac}
- {name: cuda-nvcc-dev_linux-64, version: 13.0.88, build: he91c749_0, subdir: noarch, sha256: 9da527d5f0f4aa801d087def466deecec166fe89713aaccb94ef6dc392fcb912}
- {name: cuda-nvcc-tools, version: 13.0.88, build: he02047a_0, subdir: linux-64, sha256: b9cd738b3bb8eeba112c423acc3a922a6526ed6b7c72d1857cf3ade55073dc76}
- {name: cuda-nvdisasm, version: 13.0.85, build: hffce074_0, subdir: linux-64, sha256: 92f611113585e50fa3277b1f307c13371bae73d51c72581c3464845722f640ef}
- {name: cuda-nvml-dev, version: 12.9.79, build: hffce074_1, subdir: linux-64, sha256: 82138fc5a18e0b3204749f8690936976a822d79bac35c525b6fad3554fd19bc3}
- {name: cuda-nvrtc, version: 13.0.88, build: hecca717_0, subdir: linux-64, sha256: e84b749251df8111359420c313b800fa896d18d44c07c7c3eec1abd155bb6b69}
- {name: cuda-nvvm-dev_linux-64, version: 13.0.88, build: ha770c72_0, subdir: noarch, sha256: 65b4851cf4ad2fc906875d70ce85faf612d26fc0bb7dfe4266e5cc84994eab23}
- {name: cuda-nvvm-impl, version: 13.0.88, build: h4bc722e_0, subdir: linux-64, sha256: 1972fd15941a0f33c59e1f6b93045945cb1678b6efa0f8101c1cb24112093af5}
- {name: cuda-nvvm-tools, version: 13.0.88, build: h4bc722e_0, subdir: linux-64, sha256: 248e9c7df5fe8aebe403dadc3ae79ae710d518d760ea9c0e9714c3b5e21800a5}
- {name: cuda-version, version: '13.0', build: hc7b4dd1_3, subdir: noarch, sha256: b0511bf95bf784096866c8add22afe365ff534c5d87f033119653d6d3c57d4bc}
- {name: gcc_impl_linux-64, version: 14.4.0, build: h4b2a866_7, subdir: linux-64, sha256: fe3d0c2cbd59755ddd8364c79b8e1a09b3125581d9df07170f102bc150740632}
- {name: gxx_impl_linux-64, version: 14.4.0, build: hc436dd5_7, subdir: linux-64, sha256: 8082bf31bf210f55ab3e69bbc301e5131b8fe2986c743b4d4486d469dc737ac3}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: kernel-headers_linux-64, version: 3.10.0, build: he073ed8_18, subdir: noarch, sha256: a922841ad80bd7b222502e65c07ecb67e4176c4fa5b03678a005f39fcc98be4b}
- {name: keyutils, version: 1.6.3, build: h7cc23a3_1, subdir: linux-64, sha256: dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963}
- {name: krb5, version: 1.22.2, build: hbc21106_2, subdir: linux-64, sha256: 2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4}
- {name: ld_impl_linux-64, version: 2.46.1, build: default_hbd61a6d_103, subdir: linux-64, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28}
- {name: libcublas, version: 13.1.0.3, build: h676940d_0, subdir: linux-64, sha256: 95815de44cab985f15de39b526fff06e9bdaecb5d644d0f2b13854088ebbbaed}
- {name: libcublas-dev, version: 13.1.0.3, build: h676940d_0, subdir: linux-64, sha256: d56ac7ec0071a9de110172d194284ce10a3d5883ed0da50af8b21c23f918db50}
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
- {name: libnvptxcompiler-dev_linux-64, version: 13.0.88, build: ha770c72_0, subdir: noarch, sha256: fa318fe80e61e698db006103e6daaf1b8318db1974f332df8c8e2b698f987cfc}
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
