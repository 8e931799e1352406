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

if(GGML_VULKAN AND CMAKE_CROSSCOMPILING)
    # The toolchain has no Vulkan loader for Windows. Linking needs only its names, which the header has.
    file(STRINGS "${CMAKE_PREFIX_PATH}/include/vulkan/vulkan_core.h" functions REGEX "VKAPI_CALL vk")
    list(TRANSFORM functions REPLACE ".*VKAPI_CALL (vk[A-Za-z0-9]+).*" "\\1\n")
    file(WRITE "${CMAKE_BINARY_DIR}/vulkan.def" "LIBRARY vulkan-1.dll\nEXPORTS\n" ${functions})
    set(Vulkan_LIBRARY "${CMAKE_BINARY_DIR}/libvulkan-1.dll.a" CACHE FILEPATH "")
    execute_process(COMMAND "${CMAKE_DLLTOOL}" -d vulkan.def -l libvulkan-1.dll.a
                    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)
    # Upstream's shader generator runs on the build machine, whose C++ library may be too old for it.
    file(GLOB host_cxx "${SHIP_BIN}/*-linux-gnu-g++")
    string(REGEX REPLACE "g\\+\\+$" "gcc" host_c "${host_cxx}")
    set(GGML_VULKAN_SHADERS_GEN_TOOLCHAIN "${CMAKE_BINARY_DIR}/host.cmake" CACHE FILEPATH "")
    file(WRITE "${GGML_VULKAN_SHADERS_GEN_TOOLCHAIN}"
         "set(CMAKE_C_COMPILER [[${host_c}]])\nset(CMAKE_CXX_COMPILER [[${host_cxx}]])\n"
         "set(CMAKE_EXE_LINKER_FLAGS_INIT -static-libstdc++)\n")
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
    target_link_options(${library} PRIVATE LINKER:--output-def,${library}.def)
    add_custom_command(OUTPUT forward-${library}.def DEPENDS ${library}
                       COMMAND "${CMAKE_COMMAND}" -DLIBRARY=${library} -DOWNER=$<TARGET_FILE_BASE_NAME:${library}>
                               -DEXPORTS=${CMAKE_BINARY_DIR}/${library}.def -P "${CMAKE_CURRENT_SOURCE_DIR}/forward.cmake")
    add_library(ship-stub-${library} SHARED "${CMAKE_BINARY_DIR}/empty.c" forward-${library}.def)
    # Windows seeks a DLL beside the stub if the stub imports it, but not if it only forwards to it.
    set(one_function_of_llama llama_backend_init)
    set(one_function_of_ggml ggml_backend_load_all)
    set(one_function_of_ggml-base ggml_init)
    target_link_libraries(ship-stub-${library} PRIVATE ${library})
    target_link_options(ship-stub-${library} PRIVATE LINKER:-u,__imp_${one_function_of_${library}})
    ship(ship-stub-${library} ${library})
    add_dependencies(ship-all ship-stub-${library})
endfunction()
