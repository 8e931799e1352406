# Zig links a hidden libc++ into each library, so musl's own file is all that is needed.
include(elf.cmake)
add_link_options(LINKER:-Bsymbolic)
