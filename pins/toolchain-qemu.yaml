# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: qemu
debian:
  suite: bookworm
  names: [qemu-user-static]
  toolkit:
    bin: [usr/bin/qemu-x86_64-static, usr/bin/qemu-aarch64-static]
  snapshot: 20260711T161637Z
  packages:
  - {file: pool/main/q/qemu/qemu-user-static_7.2+dfsg-7+deb12u18+b3_amd64.deb, sha256: c3e3ba2bd87f8c5b9a5da5ef21b5a3b82d7c63b89dd448d9ddaa4eabc5b6e402}
