set(CMAKE_SHARED_LIBRARY_PREFIX "")
set(CMAKE_SHARED_MODULE_PREFIX "")
if(MSVC)
    # The runtime library is linked in, so that no redistributable is needed.
    set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
    # Our CMAKE_CUDA_FLAGS take the place of CMake's, which have this.
    add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/EHsc>)
    add_link_options(LINKER:/Brepro)
elseif(SHIP_ZIG)
    # It links its libc++ in unasked. Unless it strips, each file names its debugging information's path.
    add_link_options(-s LINKER:--gc-sections)
    # llama.cpp marks no export for MinGW. Zig's linker would then export the C runtime's symbols too,
    # so CMake lists those of each library's own files.
    set(CMAKE_SUPPORT_WINDOWS_EXPORT_ALL_SYMBOLS ON)
    set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
else()
    # Windows aligns the stack to 16 bytes, but a stock GCC spills AVX registers as if it were to 32
    # or 64 (GCC bug 54412).
    add_compile_options(-Wa,-muse-unaligned-vector-move)
    # What is left to import is the Universal CRT, which is part of Windows 10.
    add_link_options(-static LINKER:--no-insert-timestamp,--disable-auto-image-base,--exclude-libs,ALL
                     LINKER:--gc-sections)
    set(SHIP_RUNTIME pthread)
endif()

# Windows takes any loaded DLL of the same name. So a library has a private one, and a DLL with the
# plain name forwards each function to it.
function(ship_llama)
    ship(llama ${SHIP_CORE}-llama)
endfunction()

function(ship_stubs library major)
    if(library STREQUAL mtmd)
        return()
    endif()
    add_custom_command(OUTPUT forward-${library}.def DEPENDS ${library}
                       COMMAND "${CMAKE_COMMAND}" -DLIBRARY=${library} -DOWNER=$<TARGET_FILE_BASE_NAME:${library}>
                               -DNM=${CMAKE_NM} -DIMPORTS=$<TARGET_LINKER_FILE:${library}>
                               -P "${CMAKE_CURRENT_SOURCE_DIR}/forward.cmake")
    add_library(ship-stub-${library} SHARED "${CMAKE_BINARY_DIR}/empty.c" forward-${library}.def)
    # Windows seeks a DLL beside the stub if the stub imports it, but not if it only forwards to it.
    set(one_function_of_llama llama_backend_init)
    set(one_function_of_ggml ggml_backend_load_all)
    set(one_function_of_ggml-base ggml_init)
    target_link_libraries(ship-stub-${library} PRIVATE ${library})
    target_link_options(ship-stub-${library} PRIVATE LINKER:-u,__imp_${one_function_of_${library}})
    set_target_properties(ship-stub-${library} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS OFF)
    ship(ship-stub-${library} ${library})
    add_dependencies(ship-all ship-stub-${library})
endfunction()
