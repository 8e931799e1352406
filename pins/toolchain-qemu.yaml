format_version: 1
subdir: linux-64
triple: qemu
debian:
  suite: bookworm
  names: [qemu-user-static]
  toolkit:
    bin: [usr/bin/qemu-x86_64-static, usr/bin/qemu-aarch64-static]
