# A Python with a PyTorch that is built for CPUs only.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [python=3.11, pytorch * cpu_generic*]
packages:
- {name: _openmp_mutex, version: '4.5', build: 8_kmp_llvm, subdir: linux-64, sha256: b8de006376660eb12c7fc40803c97e1480bf4bc1253f0d59694b12f81b52fe14}
- {name: bzip2, version: 1.0.8, build: hda65f42_10, subdir: linux-64, sha256: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: cpython, version: 3.11.17, build: py311hd8ed1ab_2, subdir: noarch, sha256: 1c59629c8936b9f8d619e97bcc55515326faadcc831d5183fb95c7ce427ca68e}
- {name: filelock, version: 4.2.0, build: pyhd8ed1ab_0, subdir: noarch, sha256: d403ff057b7b3368008636a2695b579a6e3afbfc6c08af62fe3bf33394a212ce}
- {name: fmt, version: 12.1.0, build: h76c4fd7_1, subdir: linux-64, sha256: 25d14a197601fdd616f2e501431b52887e69b31e7defbc1679381d718357ceb7}
- {name: fsspec, version: 2026.9.0, build: pyhd8ed1ab_0, subdir: noarch, sha256: 7d17272012e7479ba58f8a72b522d3e88e6837a04a111a278ff417aa82364255}
- {name: gmp, version: 6.3.0, build: hfd2156b_3, subdir: linux-64, sha256: f36c336efc874f346a53a9011f67e997f9faac505562cc18c13b6d399cfe61c7}
- {name: gmpy2, version: 2.3.2, build: py311hbc40be8_0, subdir: linux-64, sha256: 56f42751a9d9bdeae4873d16b12ba7eb66ec81275c9ba6e59fd6f9cfa9831318}
- {name: jinja2, version: 3.1.6, build: pyhcf101f3_1, subdir: noarch, sha256: fc9ca7348a4f25fed2079f2153ecdcf5f9cf2a0bc36c4172420ca09e1849df7b}
- {name: ld_impl_linux-64, version: 2.46.1, build: default_hbd61a6d_103, subdir: linux-64, sha256: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28}
- {name: libabseil, version: '20260526.0', build: cxx17_h0dc7533_3, subdir: linux-64, sha256: 24708450d80f4d542fc357c941909446e0b6caffb8baca478a0da1f74820e688}
- {name: libblas, version: 3.11.0, build: 11_h4a7cf45_openblas, subdir: linux-64, sha256: d942e0c820d60a613a6f786d074f0820fb6343e3f1ccfb110b1d98b44fb75968}
- {name: libcblas, version: 3.11.0, build: 11_h0358290_openblas, subdir: linux-64, sha256: f7d1bbdea61cf94ba219d17b2cb571a29830f8025385af799bff5a7ad1ef45e6}
- {name: libexpat, version: 2.8.5, build: hd2095e1_0, subdir: linux-64, sha256: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0}
- {name: libffi, version: 3.7.0, build: h81df57d_1, subdir: linux-64, sha256: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgfortran, version: 16.2.0, build: h69a702a_7, subdir: linux-64, sha256: 9682ae4dd11487e10b904b3cb3ab6379cad25233d45fdfdf90d54349df244494}
- {name: libgfortran5, version: 16.2.0, build: h6b99dfc_7, subdir: linux-64, sha256: 04dbab12c925b92977bb835dd2f5eda413607afa79f95a554e5a04b07a380322}
- {name: liblapack, version: 3.11.0, build: 11_h47877c9_openblas, subdir: linux-64, sha256: 1ad3f43c9319ef398a8ef45989f4903a06e3965b51e77fc669a4c894168a8411}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libnsl, version: 2.0.1, build: hb9d3cd8_1, subdir: linux-64, sha256: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5}
- {name: libopenblas, version: 0.3.34, build: openmp_h156ec52_2, subdir: linux-64, sha256: dbcd501070d124ee7e02740e5483e2e83158ab4a0cabfc65fb4253e0168ff428}
- {name: libprotobuf, version: 7.35.1, build: h622638d_3, subdir: linux-64, sha256: 37c51fbc936a6bb8bf5f67c8f056edacaaa41e8603738bc8a4dee186292bb114}
- {name: libpython, version: 3.11.17, build: ha57cdbe_2_cpython, subdir: linux-64, sha256: 0ea77899926834769e1878e319615d1af1735127941456a646aa255f0b09043b}
- {name: libsqlite, version: 3.54.1, build: h0737f62_100, subdir: linux-64, sha256: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libtorch, version: 2.13.0, build: cpu_generic_h192dfd4_1, subdir: linux-64, sha256: 27e09ba26a8885947ce5076df5a65f1e76b0b236b7ae0da9ca6c338e0bb8ae46}
- {name: libuuid, version: 2.42.4, build: hcfc3c73_0, subdir: linux-64, sha256: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041}
- {name: libuv, version: 1.52.1, build: h280c20c_1, subdir: linux-64, sha256: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6}
- {name: libxcrypt, version: 4.4.38, build: h280c20c_0, subdir: linux-64, sha256: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: llvm-openmp, version: 23.1.3, build: h7148c6a_1, subdir: linux-64, sha256: 250d9e8413c3e45a97626e03125fcce2c172b41bcb8e6226717c467d6e9327c9}
- {name: markupsafe, version: 3.0.4, build: py311h364832d_1, subdir: linux-64, sha256: b751f3c1f1a562eaf7a5896c3789be96e5dd30384cf2b8bcbf9f4a76941eb1a6}
- {name: mpc, version: 1.4.0, build: ha2cb11d_1, subdir: linux-64, sha256: 3d56733fe0f44159787ad086d5e7bdab8b69e6a5a9b6b873a8beb3519f3d8d07}
- {name: mpfr, version: 4.2.2, build: ha2cb11d_1, subdir: linux-64, sha256: 0be79ef2ee536e0c5d3ddb4a52bbae9f26d08560623299f33db2f4c4a17c525a}
- {name: mpmath, version: 1.4.1, build: pyhd8ed1ab_0, subdir: noarch, sha256: 5bbf2f8179ec43d34d67ca8e4989d216c1bdb4b749fe6cb40e86ebf88c1b5300}
- {name: ncurses, version: '6.6', build: hdb14827_1, subdir: linux-64, sha256: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3}
- {name: networkx, version: 3.6.1, build: pyhcf101f3_0, subdir: noarch, sha256: f6a82172afc50e54741f6f84527ef10424326611503c64e359e25a19a8e4c1c6}
- {name: nomkl, version: '1.0', build: h5ca1d4c_0, subdir: noarch, format: tar.bz2, sha256: d38542a151a90417065c1a234866f97fd1ea82a81de75ecb725955ab78f88b4b}
- {name: numpy, version: 2.4.6, build: py311h2e04523_0, subdir: linux-64, sha256: 8e8fb64c1a51282e8940d57d116aec54a4d66da59594973ae9c0b35d419b9a81}
- {name: onednn, version: 3.13.4, build: omp_h64ed1e9_0, subdir: linux-64, sha256: 9fd0ca36c2983d40bc07b14eecfaca6f9fafdf078f0ef5c45f6491d2cf1140d7}
- {name: openssl, version: 3.6.5, build: h781a0a9_0, subdir: linux-64, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
- {name: optree, version: 0.20.0, build: py311h5f908af_1, subdir: linux-64, sha256: 54cc90a5fb8f4895ab4bcf7c7f29fa0a65fc7fef8f7c16202e48f793744397f9}
- {name: pybind11, version: 3.0.4, build: pyh293190f_0, subdir: noarch, sha256: f213f735f0c2b9bfcc1358c8bdeb0dfcf3614bf2c47aad68227dabea99b0e0d7}
- {name: pybind11-abi, version: '11', build: hc364b38_1, subdir: noarch, sha256: 9e7fe12f727acd2787fb5816b2049cef4604b7a00ad3e408c5e709c298ce8bf1}
- {name: pybind11-global, version: 3.0.4, build: pyh648e204_0, subdir: noarch, sha256: 25e887672e68188a5fa899efdc116acb01d689989493342aac05781ec1f09b81}
- {name: python, version: 3.11.17, build: h5f976f7_2_cpython, subdir: linux-64, sha256: 4429baf50718406938c256b8b65bc4fbbaeb9b1513ba161f618908f302cc03e3}
- {name: python_abi, version: '3.11', build: 9_cp311, subdir: noarch, sha256: bcfbad269758f4617035314fe379ee655bc2d9db5282e7a00d61450b7cefa3cf}
- {name: pytorch, version: 2.13.0, build: cpu_generic_py311_h4968058_1, subdir: linux-64, sha256: 720a52f01d8c6dac021d93bcc9aaf69869c62a25934121e1086ffd1621035668}
- {name: readline, version: '8.3', build: hd6e31c0_1, subdir: linux-64, sha256: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d}
- {name: setuptools, version: 81.0.0, build: pyh332efcf_0, subdir: noarch, sha256: 6ecf738d5590bf228f09c4ecd1ea91d811f8e0bd9acdef341bc4d6c36beb13a3}
- {name: sleef, version: 3.9.0, build: ha0421bc_0, subdir: linux-64, sha256: 57afc2ab5bdb24cf979964018dddbc5dfaee130b415e6863765e45aed2175ee4}
- {name: sympy, version: 1.14.0, build: pyh2585a3b_106, subdir: noarch, sha256: 1c8057e6875eba958aa8b3c1a072dc9a75d013f209c26fd8125a5ebd3abbec0c}
- {name: tk, version: 8.6.13, build: noxft_h1df4ec4_4, subdir: linux-64, sha256: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1}
- {name: typing-extensions, version: 4.16.0, build: h69aa097_0, subdir: noarch, sha256: b141933ece3518f6d7b75dfb59451e2f26b405a44c18e2518a83e9a02e09315c}
- {name: typing_extensions, version: 4.16.0, build: pyhcf101f3_0, subdir: noarch, sha256: 2d888f90af0686044882c74193ec80a90ec1943145d94a7b1b048958acda1848}
- {name: tzdata, version: 2026c, build: h151e31d_0, subdir: noarch, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
