# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: rocm
debian:
  suite: experimental
  names: [libamd-comgr3, libamdhip64-7, libhsa-runtime64-1]
  toolkit:
    usr: [usr/*]
  snapshot: 20261030T140801Z
  packages:
  - {file: pool/main/r/rocm-llvm/libamd-comgr3_7.2.4+dfsg-1~exp1_amd64.deb, sha256: 798c4b99a029dfc1c6e7b8eea794723308211d72d4e1364c0635118999eec089}
  - {file: pool/main/r/rocm-hipamd/libamdhip64-7_7.2.4-1~exp2_amd64.deb, sha256: 265743c8647c0200b014062d3fdcea617c1b7c87a214f666a86dc1da8dd53192}
  - {file: pool/main/r/rocr-runtime/libhsa-runtime64-1_7.2.4+dfsg-1~exp1_amd64.deb, sha256: 5298b55763e0f756f154f4fb9e142b0a93cb8584ef57e6f26127d295e9d08641}
