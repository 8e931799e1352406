# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [dotnet-sdk=10]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: dotnet-runtime, version: 10.0.12, build: h4e4d5bb_0, subdir: linux-64, sha256: ac880a50aae514ba09137f26e29f80962bf575b07e3fd52fb7cfc591b5090063}
- {name: dotnet-sdk, version: 10.0.401, build: h4e4d5bb_0, subdir: linux-64, sha256: 251259a701fdef459cddfae14f538cc39be8c355212315b2f4c782dbcfb786e9}
- {name: icu, version: '78.3', build: py310h44b86e0_2, subdir: linux-64, sha256: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
