# SHIP_ROCM       the toolkit: include/, lib/ and amdgcn/bitcode/

# Clang compiles the host's side too, against GCC's C and C++ libraries, and GCC links.
foreach(question dumpmachine print-sysroot print-libgcc-file-name)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -${question} OUTPUT_VARIABLE ${question}
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(NORMAL_PATH ${question})
endforeach()
cmake_path(GET print-libgcc-file-name PARENT_PATH gcc)
string(APPEND CMAKE_HIP_FLAGS " --no-default-config --target=${dumpmachine}"
       " --sysroot=\"${print-sysroot}\" --gcc-install-dir=\"${gcc}\" --rocm-path=\"${SHIP_ROCM}\""
       # It would name symbols after a hash of each source's whole path.
       " -fuse-cuid=none")
# Each file then defines the same byte, __hip_cuid_, which nothing reads.
add_link_options(LINKER:-z,muldefs)
# Clang converts to half precision by a function that the shared libgcc has only from GCC 12 on.
link_libraries("${print-libgcc-file-name}")
set(CMAKE_HIP_RUNTIME_LIBRARY None)
# A program could not be linked here: the toolkit's libraries need a later glibc than ours.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_HIP_COMPILER_ID_TEST_FLAGS_FIRST -c)

# The toolkit's own package files ask for all of ROCm, of which llama.cpp uses two libraries.
function(ship_rocm_package package target library)
    file(WRITE "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}-config.cmake" "")
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${target} INTERFACE "${SHIP_ROCM}/include")
    target_compile_definitions(${target} INTERFACE __HIP_PLATFORM_AMD__)
    target_link_libraries(${target} INTERFACE "${SHIP_ROCM}/lib/lib${library}.so")
endfunction()
ship_rocm_package(hip hip::host amdhip64)
ship_rocm_package(hipblas roc::hipblas hipblas)
ship_rocm_package(rocblas roc::rocblas hipblas)
file(STRINGS "${SHIP_ROCM}/include/hip/hip_version.h" version REGEX "define HIP_VERSION_M")
string(REGEX REPLACE "[^0-9]*([0-9]+)[^0-9]*([0-9]+).*" "\\1.\\2" version "${version}")
file(WRITE "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/hip-config-version.cmake"
     "set(PACKAGE_VERSION ${version})\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n")

set(CMAKE_HIP_PLATFORM amd)
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${SHIP_ROCM}")
set(CMAKE_HIP_COMPILER_ROCM_LIB "${CMAKE_BINARY_DIR}/rocm")
file(WRITE "${CMAKE_HIP_COMPILER_ROCM_LIB}/cmake/hip-lang/hip-lang-config.cmake" "")
enable_language(HIP)
# CMake would go on, and pass no flag for optimising.
if(NOT CMAKE_HIP_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "CMake does not recognise ${CMAKE_HIP_COMPILER} as Clang")
endif()
cmake_language(DEFER CALL set_target_properties ggml-hip PROPERTIES LINKER_LANGUAGE CXX)
