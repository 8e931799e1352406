set(CMAKE_SHARED_LIBRARY_PREFIX "")
set(CMAKE_SHARED_MODULE_PREFIX "")
if(MSVC)
    # The runtime library is linked in, so that no redistributable is needed.
    set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
    # Our CMAKE_CUDA_FLAGS take the place of CMake's, which have this.
    add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/EHsc>)
    add_link_options(LINKER:/Brepro)
else()
    # Windows aligns the stack to 16 bytes, but a stock GCC spills AVX registers as if it were to 32
    # or 64 (GCC bug 54412).
    add_compile_options(-Wa,-muse-unaligned-vector-move)
    # What is left to import is the Universal CRT, which is part of Windows 10.
    add_link_options(-static LINKER:--no-insert-timestamp,--disable-auto-image-base,--exclude-libs,ALL
                     LINKER:--gc-sections)
    set(SHIP_RUNTIME pthread)
endif()

# Windows takes any loaded DLL of the same name. So the library has a private one, and llama.dll
# forwards each function to it.
function(ship_llama)
    ship(llama ${SHIP_PACKAGE}-llama)
    target_link_options(llama PRIVATE LINKER:--output-def,exports.def)
    add_custom_command(OUTPUT forward.def DEPENDS llama
                       COMMAND "${CMAKE_COMMAND}" -DEXPORTS=../exports.def -DOWNER=${SHIP_PACKAGE}-llama
                               -P "${CMAKE_CURRENT_SOURCE_DIR}/forward.cmake")
    add_library(ship-alias SHARED "${CMAKE_BINARY_DIR}/empty.c" forward.def)
    ship(ship-alias llama)
    add_dependencies(ship-all ship-alias)
endfunction()
