# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [gcc_impl_linux-64=14, gxx_impl_linux-64=14, sysroot_linux-64=2.17, cmake, ninja, ccache, clang-22, clang-tools=22, lld=22, llvm-tools=22]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: binutils_impl_linux-64, version: 2.46.1, build: default_hfdba357_103, subdir: linux-64, sha256: 98f9ddc6dc5d56a824b7eaea5bab6ad4bb47642288fc70d6b1b4024ac39d5595}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: c-ares, version: 1.34.8, build: hebe6cf0_2, subdir: linux-64, sha256: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: ccache, version: '4.14', build: h420ae53_0, subdir: linux-64, sha256: adace394e3f21541d1740b64f8f683cb6f6b9693fe419f49d4460a076090675d}
- {name: clang-22, version: 22.1.0, build: default_h99862b1_0, subdir: linux-64, sha256: a24a4eb8522693fbfc6c6b9ab1914314437ca0858b8ac6909275b47be3e93e39}
- {name: clang-format, version: 22.1.0, build: default_h99862b1_0, subdir: linux-64, sha256: 67e99d217817f3115e2e6ba6b90d3cbc955445bb5d87742e143890bd1a05cdb4}
- {name: clang-format-22, version: 22.1.0, build: default_h99862b1_0, subdir: linux-64, sha256: a632b53be7fca298c62eb1cc017feff11b1c10718431bd7dca7ceefacbb64ae2}
- {name: clang-tools, version: 22.1.0, build: default_h99862b1_0, subdir: linux-64, sha256: 2edfe83cf1b6eb4baee5a8de966741bdb3d41944cb83bc9523a1674f7e9613de}
- {name: cmake, version: 4.4.4, build: hff7ac6b_0, subdir: linux-64, sha256: 1c04749bc4a45d5712ba81d7bf38204f6f3a53803b8c223571e7a0a1e1dbbebf}
- {name: compiler-rt22, version: 22.1.0, build: hb700be7_0, subdir: linux-64, sha256: a23f7a8bd6722b41abea88ebd0cea674b0daf8dfee70ece8d2cc798556144675}
- {name: compiler-rt22_linux-64, version: 22.1.0, build: hffcefe0_0, subdir: noarch, sha256: a37472aa2288bea0c588ae47aca6291238558303fdc2e814b58b8de64937263b}
- {name: gcc_impl_linux-64, version: 14.4.0, build: h4b2a866_7, subdir: linux-64, sha256: fe3d0c2cbd59755ddd8364c79b8e1a09b3125581d9df07170f102bc150740632}
- {name: gxx_impl_linux-64, version: 14.4.0, build: hc436dd5_7, subdir: linux-64, sha256: 8082bf31bf210f55ab3e69bbc301e5131b8fe2986c743b4d4486d469dc737ac3}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: kernel-headers_linux-64, version: 3.10.0, build: he073ed8_18, subdir: noarch, sha256: a922841ad80bd7b222502e65c07ecb67e4176c4fa5b03678a005f39fcc98be4b}
- {name: keyutils, version: 1.6.3, build: h7cc23a3_1, subdir: linux-64, sha256: dd053c96dcb0dcfd59422aefea9d2fe937a190167f34fba7893ec1e10a7e8963}
- {name: krb5, version: 1.22.2, build: hbc21106_2, subdir: linux-64, sha256: 2a5c38c85e63df84c4e69ee71439841ce570d259ae3060627bb9a49a938d66f4}
- {name: ld_impl_linux-64, version: 2.46.1, build: default_hbd61a6d_103, subdir: linux-64, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28}
- {name: libclang-cpp22.1, version: 22.1.0, build: default_h99862b1_0, subdir: linux-64, sha256: 914da94dbf829192b2bb360a7684b32e46f047a57de96a2f5ab39a011aeae6ea}
- {name: libclang-cpp23.1, version: 23.1.3, build: default_h0acdd01_1, subdir: linux-64, sha256: 3bd94731df161fc3d435067e26db82a89311ada99017534aab8b9157bd283215}
- {name: libclang13, version: 23.1.3, build: default_hf5bde5f_1, subdir: linux-64, sha256: 1875a40306f7f9740b1dffa3b96ff4dd06d7c7fe4ea7fcb74a63af0ff10891e3}
- {name: libcurl, version: 8.23.0, build: ha042cf0_0, subdir: linux-64, sha256: d2db14d80efb4f2e76e76561c633f1767f7543987f2bcb54a067a9d264d432ab}
- {name: libedit, version: 3.1.20260512, build: pl5321h373387f_0, subdir: linux-64, sha256: 45301f14f4eb66da57cfaf2d265f3eeee73f8b07e99614ee3afc5b26eea91126}
- {name: libev, version: '4.33', build: h280c20c_3, subdir: linux-64, sha256: e4418f68d01a6307c4431b585c71b584f40189877364e542ee87deb777f5e85b}
- {name: libexpat, version: 2.8.5, build: hd2095e1_0, subdir: linux-64, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgcc-devel_linux-64, version: 14.4.0, build: hd9a9cd0_107, subdir: noarch, sha256: fb09fdc5d12cc929ff0af73fbd7cf33be7b473a46fe11353a21ec1ffa468c657}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libhiredis, version: 1.3.0, build: h5888daf_1, subdir: linux-64, sha256: 5638e321719590b00826d218431d5028d1a22a76f281532ce621d9a40d5e0f42}
- {name: libiconv, version: '1.18', build: h0cb94f2_3, subdir: linux-64, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6}
- {name: libllvm22, version: 22.1.0, build: hf7376ad_0, subdir: linux-64, sha256: 2efe1d8060c6afeb2df037fc61c182fb84e10f49cdbd29ed672e112d4d4ce2d7}
- {name: libllvm23, version: 23.1.3, build: h474f4eb_0, subdir: linux-64, sha256: 7ce347e2da1502442d4df406101cfaf429927b7a9410badadd3f147d3cbf2d00}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libnghttp2, version: 1.68.1, build: h74cf4be_1, subdir: linux-64, sha256: 11a2f54a6f391e25738bce0023e6ef499600147bbcf21c1fa69d2e251b03cc6a}
- {name: libpsl, version: 0.23.1, build: hd9e3e90_1, subdir: linux-64, sha256: 09e8effdc89bc5d021349318d32b85594f5b8d8e3ab8f90a85b81f8fe695a566}
- {name: libsanitizer, version: 14.4.0, build: hf39dbba_7, subdir: linux-64, sha256: 7a4c47d699e6e9640aa8061f461ab31e71ba7d41994a451ea1e79a3801e8f6c3}
- {name: libssh2, version: 1.11.1, build: h6154650_1, subdir: linux-64, sha256: 7e463000fa1cba3f3a6597b776f6ab301d425a96e3bc20d0d9d76a3b9f237aa3}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libstdcxx-devel_linux-64, version: 14.4.0, build: ha5b54cb_107, subdir: noarch, sha256: a518b2878cecd324082d334d36907156b68074b18736c111b15ff34efcb22aaf}
- {name: libuv, version: 1.52.1, build: h280c20c_1, subdir: linux-64, sha256: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6}
- {name: libxml2, version: 2.15.4, build: h7df9aa5_1, subdir: linux-64, sha256: 8c32be9e8720bc413d2b4267517459d7d71fad4a5f398a2aa8319b6d7b8a00e6}
- {name: libxml2-16, version: 2.15.4, build: hf3af7cc_1, subdir: linux-64, sha256: d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: lld, version: 22.1.0, build: hef48ded_0, subdir: linux-64, sha256: 4a40ef25911e2a42297558999bd0cb2560ff8366fcb6b5d4ace5e523ae205611}
- {name: llvm-tools, version: 22.1.0, build: hb700be7_0, subdir: linux-64, sha256: acaaddc3d0e5110e476254eac7ff37bac45d92def9644bee77955a3f937e6f15}
- {name: llvm-tools-22, version: 22.1.0, build: h3b15d91_0, subdir: linux-64, sha256: d1dfea954e527a9bee36baf9a70aca8b8de990f3d0c0371fdd27a77dd5c7589d}
- {name: ncurses, version: '6.6', build: hdb14827_1, subdir: linux-64, sha256: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3}
- {name: ninja, version: 1.13.2, build: h171cf75_1, subdir: linux-64, sha256: 2b5f2e865122f9fc0637f520a7cb22e16b9727b2db6761ee16cb5e6404412c81}
- {name: openssl, version: 3.6.5, build: h781a0a9_0, subdir: linux-64, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
- {name: rhash, version: 1.4.6, build: hb03c661_2, subdir: linux-64, sha256: 186a5b225077ad5f4656966da947d43307101950751ef4a239b455588756b4e1}
- {name: sysroot_linux-64, version: '2.17', build: h0157908_18, subdir: noarch, sha256: 69ab5804bdd2e8e493d5709eebff382a72fab3e9af6adf93a237ccf8f7dbd624}
- {name: tzdata, version: 2026c, build: h151e31d_0, subdir: noarch, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8}
- {name: xxhash, version: 0.8.3, build: hec8ed23_1, subdir: linux-64, sha256: 540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
debian:
  suite: experimental
  names: [libamdhip64-dev, libamdhip64-7, libhipblas-dev, libhipblas-common-dev, libhipblas3, rocm-device-libs-22]
  toolkit:
    include: [usr/include/*]
    lib: [usr/lib/x86_64-linux-gnu/libamdhip64.so*, usr/lib/x86_64-linux-gnu/libhipblas.so*]
    amdgcn: [usr/lib/llvm-22/lib/clang/22/amdgcn/bitcode]
    share: [usr/share/hip]
    doc: [usr/share/doc/libamdhip64-dev, usr/share/doc/rocm-device-libs-22]
  snapshot: 20261030T140801Z
  packages:
  - {file: pool/main/r/rocm-hipamd/libamdhip64-dev_7.2.4-1~exp2_amd64.deb, sha256: 28ae316c5be2d33b53fae8f2151e76a758f84aa3493abafeaef935e49cc5ba07}
  - {file: pool/main/r/rocm-hipamd/libamdhip64-7_7.2.4-1~exp2_amd64.deb, sha256: 265743c8647c0200b014062d3fdcea617c1b7c87a214f666a86dc1da8dd53192}
  - {file: pool/main/h/hipblas/libhipblas-dev_7.2.4-1~exp1_amd64.deb, sha256: 3c2f5318a725bcd851856ce1e9a4dacc586a0b342aa0e11d6ff8901882f7706e}
  - {file: pool/main/h/hipblas-common/libhipblas-common-dev_7.2.4-1~exp1_amd64.deb, sha256: a7f9107281594a3d182c86b9fb151fb809899ce1038b36bba57ae33cd01cc69f}
  - {file: pool/main/h/hipblas/libhipblas3_7.2.4-1~exp1_amd64.deb, sha256: 531e590e6d8ac4ea42b4840276867beb4c3fb8b06862589e27ea9eef86129fbd}
  - {file: pool/main/r/rocm-llvm/rocm-device-libs-22_7.2.4+dfsg-1~exp1_amd64.deb, sha256: 24b439be7c151ff67bc1f4f4f42a7c4047b3e6fd7905b9e6df89c0fa5dea8031}
