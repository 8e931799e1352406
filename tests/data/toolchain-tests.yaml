# The tests' programs that no build needs. Rust is alone, since it would bring a second GCC.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
glibc: '2.28'
specs: [redis-server, pkgconf, libzlib]
alone: [rust=1.96.0, rust-std-x86_64-unknown-linux-gnu=1.96.0]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: libjemalloc, version: 5.3.1, build: hecca717_0, subdir: linux-64, sha256: 9e78408138551505e8ca0fe17e2d650a7feb7bb77451302a9820ae9a19e9cb79}
- {name: libstdcxx, version: 16.2.0, build: h934c35e_7, subdir: linux-64, sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745}
- {name: libzlib, version: 1.3.2, build: h25fd6f3_3, subdir: linux-64, sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736}
- {name: openssl, version: 3.6.5, build: h781a0a9_0, subdir: linux-64, sha256: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c}
- {name: pkgconf, version: 2.5.1, build: h280c20c_1, subdir: linux-64, sha256: 92e562f384b10ba94064722ebfa64ea9e50ec994a01ec2c978a3c3de809ebfc8}
- {name: redis-server, version: 8.8.0, build: h9a70dda_0, subdir: linux-64, sha256: 5b3e688329464e616cb933e24486ddb267390a742d37a4a72be98ddf586f51a7}
- {name: rust, version: 1.96.0, build: h53717f1_0, subdir: linux-64, sha256: d084a53a1ce2cea8d6f9cf45108e516a629118dd3f8fb3113d87d1dcd3eea669}
- {name: rust-std-x86_64-unknown-linux-gnu, version: 1.96.0, build: h2c6d0dc_0, subdir: noarch, sha256: e8c453fc331eedd6b7a02356d177802a2c03b0bc6490d86c0e63c15ef172d53f}
