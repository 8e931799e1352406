# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [nodejs=22]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libuv, version: 1.52.1, build: h280c20c_1, subdir: linux-64, sha256: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: nodejs, version: 22.22.3, build: h273caaf_0, subdir: linux-64, sha256: 9516dbc3101c01d319286f4d8c51623b9ff7484614aafa66edcb35eccfef0b85}
- {name: openssl, version: 3.6.5, build: h781a0a9_0, subdir: linux-64, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
