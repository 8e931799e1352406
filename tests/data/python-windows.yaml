# A Python to run under Wine. Python 3.12's platform module crashes Wine 8.
format_version: 1
subdir: win-64
triple: x86_64-pc-windows-msvc
specs: [python=3.11, pip]
packages:
- {name: bzip2, version: 1.0.8, build: h0ad9c76_10, subdir: win-64, sha256: 04767466ee9227c9c57ab2c6503e0149177d34111c7418d2f420297acb1eb229}
- {name: ca-certificates, version: 2026.10.18, build: h4c7d964_0, subdir: noarch, sha256: 98300e7f768f580eb903796888f20e456330169815a542c36996b2ed5369b4e3}
- {name: libexpat, version: 2.8.1, build: hac47afa_1, subdir: win-64, sha256: 1a54d874addda73b6f7164d5f3905821277a1831bcc05edd74b3085391688571}
- {name: libffi, version: 3.7.0, build: h3d046cb_1, subdir: win-64, sha256: 613e8077c5cca5df7fe84ade7d5050301bee3c6c4c450ffe61d34a349ab4f11c}
- {name: liblzma, version: 5.8.3, build: hfd05255_1, subdir: win-64, sha256: d36c4a1e1f80fd08e18a407e03622ff2f34dfdd022da6488ad19603dea19e6d5}
- {name: libsqlite, version: 3.53.4, build: hf5d6505_1, subdir: win-64, sha256: 0a45d7c0f20146fff787a106f8fa187872e309c70975ff8f0936e188914c26ad}
- {name: libzlib, version: 1.3.2, build: hfd05255_3, subdir: win-64, sha256: 0629c2cc0404d3bb29d6baa7b4ba62da80797015e86de050db81ea5a07050527}
- {name: openssl, version: 3.6.4, build: hf411b9b_0, subdir: win-64, sha256: 9dddb559ba49744d5d94092d8d13cb0567f5c3b3f439f3acf28433d1f4256acc}
- {name: packaging, version: '26.3', build: pyhc364b38_0, subdir: noarch, sha256: c432626b16768b8dab228bfb706f7060c2d462a21c516d240f68f2f902b5a044}
- {name: pip, version: 26.2.1, build: pyh8b19718_0, subdir: noarch, sha256: c205bae42eb11b364fe3663a817cbcbc20a8ef544c6b2ff6f391013487117259}
- {name: python, version: 3.11.16, build: hb12b558_0_cpython, subdir: win-64, sha256: 2d6b42b3749d92a07ebb74fb02e1c4a3b8082cc2dede986351f8fd07a803de56}
- {name: setuptools, version: 84.0.0, build: pyh332efcf_0, subdir: noarch, sha256: 9e200ee5f9ff19a4d94e4b51c4856d53dec849f91032f345cf0c6bc3d51a7183}
- {name: tk, version: 8.6.13, build: h967ab96_4, subdir: win-64, sha256: f19618a3a82cc483dacf1c70a30367ee7b0c7e71b90f1f80e14feff44fbd3688}
- {name: tzdata, version: 2026c, build: h151e31d_0, subdir: noarch, sha256: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8}
- {name: ucrt, version: 10.0.26100.0, build: h57928b3_0, subdir: win-64, sha256: 3005729dce6f3d3f5ec91dfc49fc75a0095f9cd23bab49efb899657297ac91a5}
- {name: vc, version: '14.5', build: ha367084_41, subdir: win-64, sha256: 35444c55a92e2f7f7ba26bc70f81e56e52344f7d064c0fd4b40a46a58517b79c}
- {name: vc14_runtime, version: 14.51.36247, build: habf1de7_41, subdir: win-64, sha256: 4e4cb599cdc41bf2109d1464c127b5bcbddf548ce3e322e612afb691338b48f8}
- {name: vcomp14, version: 14.51.36247, build: habf1de7_41, subdir: win-64, sha256: 731e043390c9457299484d39e427221fc868a9249540a498a5a4f6456c7744d1}
- {name: wheel, version: 0.48.0, build: pyhd8ed1ab_0, subdir: noarch, sha256: ba64b29b6d418024cb565081a1799262cb2780d2534ff4c14f76aa858c4286cd}
