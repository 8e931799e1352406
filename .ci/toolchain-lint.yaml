# The workflows' linters, for `nox -s lint`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [actionlint, shellcheck]
packages:
- {name: _openmp_mutex, version: '4.5', build: 20_gnu, subdir: linux-64, sha256: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9}
- {name: actionlint, version: 1.7.12, build: h8bc977c_0, subdir: linux-64, sha256: 1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209}
- {name: libgcc, version: 16.2.0, build: ha9f2e26_7, subdir: linux-64, sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea}
- {name: libgomp, version: 16.2.0, build: he0feb66_7, subdir: linux-64, sha256: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758}
- {name: shellcheck, version: 0.11.0, build: ha770c72_1, subdir: linux-64, sha256: 09335c4ce927c3c47ffbe4f13c18b21cc0bf7b661dba8f7caba699f9e9f26bf3}
