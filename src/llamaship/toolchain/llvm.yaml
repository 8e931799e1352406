# llvm-dlltool, which writes import libraries as Microsoft's lib.exe does.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [llvm-tools]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libiconv, version: '1.18', build: h0cb94f2_3, subdir: linux-64, sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6}
- {name: libllvm22, version: 22.1.2, build: hf7376ad_0, subdir: linux-64, sha256: eda0013a9979d142f520747e3621749c493f5fbc8f9d13a52ac7a2b699338e7c}
- {name: liblzma, version: 5.8.3, build: hb03c661_1, subdir: linux-64, sha256: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libxml2, version: 2.15.4, build: h7df9aa5_1, subdir: linux-64, sha256: 8c32be9e8720bc413d2b4267517459d7d71fad4a5f398a2aa8319b6d7b8a00e6}
- {name: libxml2-16, version: 2.15.4, build: hf3af7cc_1, subdir: linux-64, sha256: d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: llvm-tools, version: 22.1.2, build: hb700be7_0, subdir: linux-64, sha256: 0b76b5d5a3456989919f9ec9963047ebc8c42e1468429d202a7357ebecef7285}
- {name: llvm-tools-22, version: 22.1.2, build: h3b15d91_0, subdir: linux-64, sha256: 49bf66713fb98ed3c4d158c094c5a278857a4f6ee8b00770f0cad2325ae1afa6}
- {name: zstd, version: 1.5.7, build: hb78ec9c_7, subdir: linux-64, sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60}
