# The linters of the workflows and of native code, for `nox -s lint`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
# Clang is of the version in Zig, whose headers it reads.
specs: [actionlint, shellcheck, clang-tools=20]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: actionlint, version: 1.7.12, build: h8bc977c_0, subdir: linux-64, sha256: 1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209}
- {name: clang-format, version: 20.1.8, build: default_h99862b1_14, subdir: linux-64, sha256: b58148bb200231f21a0a78e90456414be7de8dd4fc115ebdf6e9d808d151e9e6}
- {name: clang-format-20, version: 20.1.8, build: default_h99862b1_14, subdir: linux-64, sha256: 17b84830ca43b9db271b50d8474a4231204321016f9ff5c2c690dddeb0d66f28}
- {name: clang-tools, version: 20.1.8, build: default_h57a47db_14, subdir: linux-64, sha256: 565bbd489160501c5374fe346dca83a6ec4dac23aecc5bc48c276fe47ca2c263}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: libclang-cpp20.1, version: 20.1.8, build: default_hc302687_17, subdir: linux-64, sha256: 419581357acbd32f662d48b7d96ef59f3f8b527098653f7910708e2a7a349906}
- {name: libclang-cpp23.1, version: 23.1.3, build: default_h0acdd01_1, subdir: linux-64, sha256: 3bd94731df161fc3d435067e26db82a89311ada99017534aab8b9157bd283215}
- {name: libclang13, version: 23.1.3, build: default_hf5bde5f_1, subdir: linux-64, sha256: 1875a40306f7f9740b1dffa3b96ff4dd06d7c7fe4ea7fcb74a63af0ff10891e3}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libiconv, version: '1.18', build: h0cb94f2_3, subdir: linux-64, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6}
- {name: libllvm20, version: 20.1.8, build: hf7376ad_1, subdir: linux-64, sha256: bd2981488f63afbc234f6c7759f8363c63faf38dd0f4e64f48ef5a06541c12b4}
- {name: libllvm23, version: 23.1.3, build: h474f4eb_0, subdir: linux-64, sha256: 7ce347e2da1502442d4df406101cfaf429927b7a9410badadd3f147d3cbf2d00}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libxml2, version: 2.15.4, build: h7df9aa5_1, subdir: linux-64, sha256: 8c32be9e8720bc413d2b4267517459d7d71fad4a5f398a2aa8319b6d7b8a00e6}
- {name: libxml2-16, version: 2.15.4, build: hf3af7cc_1, subdir: linux-64, sha256: d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: shellcheck, version: 0.11.0, build: ha770c72_1, subdir: linux-64, sha256: 09335c4ce927c3c47ffbe4f13c18b21cc0bf7b661dba8f7caba699f9e9f26bf3}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
