# Zig links a hidden libc++ into each library, so musl's own file is all that is needed.
include(elf.cmake)
add_link_options(LINKER:-Bsymbolic)
# It would be a hash of libc++'s debugging information too, which names the toolchain's folder.
add_link_options(LINKER:--build-id=none)
# Zig refuses -rpath-link, and its linker needs no library's own dependencies.
foreach(language C CXX)
    unset(CMAKE_EXECUTABLE_RPATH_LINK_${language}_FLAG)
    unset(CMAKE_SHARED_LIBRARY_RPATH_LINK_${language}_FLAG)
endforeach()
