# A Python to run under QEMU.
format_version: 1
subdir: linux-aarch64
triple: aarch64-conda-linux-gnu
specs: [python=3.11]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-aarch64, sha256: a2527b1d81792a0ccd2c05850960df119c2b6d8f5fdec97f2db7d25dc23b1068}
- {name: bzip2, version: 1.0.8, build: h4777abc_10, subdir: linux-aarch64, sha256: 24eacc8a20fd7c4616566178562bef7f9344eb4a8700cfc3180fa75a6ff9d39f}
- {name: ca-certificates, version: 2026.10.18, build: hbd8a1cb_0, subdir: noarch, sha256: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159}
- {name: icu, version: '78.3', build: py311h3512406_2, subdir: linux-aarch64, sha256: 54d921defd947adb58a90e10203d3bfe6c1f209f5f1a1ad2c6a9f7617f2fb59e}
- {name: ld_impl_linux-aarch64, version: 2.46.1, build: default_h1979696_103, subdir: linux-aarch64, sha256: 516808982ad26ebdc4a9d8f71ee86ea55d0bc95382b7bca80620e0ac220971f3}
- {name: libexpat, version: 2.8.5, build: h4154aff_0, subdir: linux-aarch64, sha256: d155b9ee74abac0865095a66ebb008be967937a6deea6e7666ba01ead4a155fc}
- {name: libffi, version: 3.5.2, build: h376a255_0, subdir: linux-aarch64, sha256: 3df4c539449aabc3443bbe8c492c01d401eea894603087fca2917aa4e1c2dea9}
- {name: libgcc, version: 16.2.0, build: h205dda4_7, subdir: linux-aarch64, sha256: eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1}
- {name: libgcc-ng, version: 16.2.0, build: he9431aa_7, subdir: linux-aarch64, sha256: d7502682cfce6f51aabd40bba63cd6b46db3d3e4b67abdb00f54ae72332523db}
- {name: libgomp, version: 16.2.0, build: h8acb6b2_7, subdir: linux-aarch64, sha256: 4406fd67c5beeb99b9372f9bf07aa3e40ca141e337eceebac3ff64aa72799494}
- {name: liblzma, version: 5.8.3, build: he30d5cf_1, subdir: linux-aarch64, sha256: f760669fd1cea27f689f411c0d5488e26ce50e382c9b63e4ad348f959850124a}
- {name: libnsl, version: 2.0.1, build: h86ecc28_1, subdir: linux-aarch64, sha256: c0dc4d84198e3eef1f37321299e48e2754ca83fd12e6284754e3cb231357c3a5}
- {name: libsqlite, version: 3.53.4, build: h399dd60_1, subdir: linux-aarch64, sha256: fae75e68e9dbc3c90dcf93d4bae6315f1330c95aaf1404a721e8468266c23475}
- {name: libstdcxx, version: 16.2.0, build: hef695bb_7, subdir: linux-aarch64, sha256: b241a3acfa9cdb1359112864a1241225533c92642de3000d52ae65ef5d3a9786}
- {name: libuuid, version: 2.42.4, build: hd6fdeab_0, subdir: linux-aarch64, sha256: 4d94770cc7c47eb4a0d7b92f16d7a450506d1a82406d63c987d6208ab2fb8a16}
- {name: libxcrypt, version: 4.4.36, build: h31becfc_1, subdir: linux-aarch64, sha256: 6b46c397644091b8a26a3048636d10b989b1bf266d4be5e9474bf763f828f41f}
- {name: libzlib, version: 1.3.2, build: hdc9db2a_3, subdir: linux-aarch64, sha256: 76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e}
- {name: ncurses, version: '6.6', build: h2b6f883_1, subdir: linux-aarch64, sha256: d69a04914139627f0a6bfd19412d6c7f1e37edc896af84a6011e07e8bc1e69fa}
- {name: openssl, version: 3.6.5, build: he6ad1d5_0, subdir: linux-aarch64, sha256: 238136f1df197ecd89bafd728a34d0642176f3170423d13d8276746d675a9485}
- {name: python, version: 3.11.15, build: h91f4b29_0_cpython, subdir: linux-aarch64, sha256: da3aa4c63af904d38c2e0b6ceecfa539d60c2653ac3cff7cae79d87298dc4fb0}
- {name: readline, version: '8.3', build: ha7194a6_1, subdir: linux-aarch64, sha256: 80167dcf73a96b6d0c1bb2298d7b8b9bc21b27cc5bf56979f9c548b49a4d1722}
- {name: tk, version: 8.6.13, build: noxft_hf03c496_4, subdir: linux-aarch64, sha256: a1aa0d0f0b3d539644ff992e6dd0facf950c79df58fc37590ce5be84ff5e3f22}
- {name: tzdata, version: 2026c, build: h151e31d_0, subdir: noarch, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8}
- {name: zstd, version: 1.5.7, build: h9d15635_7, subdir: linux-aarch64, sha256: 427fd14bcb3b8659796fecc682716617409350fb5a98e5b7b47558a10d1a2fc7}
