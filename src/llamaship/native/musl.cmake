# Zig links a hidden libc++ into each library, so musl's own file is all that is needed.
include(elf.cmake)
add_link_options(LINKER:-Bsymbolic)
# It would be a hash of libc++'s debugging information too, which names the toolchain's folder.
add_link_options(LINKER:--build-id=none)
