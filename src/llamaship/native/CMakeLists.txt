# Wraps the unpatched llama.cpp tree, which the build links beside this folder.
# SHIP_PACKAGE    import name of the release
# SHIP_BASE       start of the private names of the libraries that modules link with
# SHIP_CORE       the same for the core's other libraries; unset for a module
# SHIP_ARCH       x86_64 or aarch64; unset for a module
# SHIP_COMMIT     the pinned commit
# SHIP_SYSTEM     glibc, musl, windows or macos: the file beside this one that says how to link
# SHIP_PART       core or tools, the folder beside this file; unset for a module
# SHIP_TARGET     upstream's target for a module
# SHIP_MODULE     that module's file name, without "lib" and suffix
# SHIP_HAS        what the tree has, by the names in builder/tree/features.py
# SHIP_TRIAL      upstream's tests are parsed, and no code is made of them
cmake_minimum_required(VERSION 3.28)
project(llamaship C CXX ASM)
if(DEFINED SHIP_TARGET)
    include(gpu/${SHIP_TARGET}.cmake OPTIONAL)
endif()

set(SHIP_OUT "${CMAKE_BINARY_DIR}/ship")
cmake_path(GET CMAKE_SOURCE_DIR PARENT_PATH SHIP_WORK)
set(SHIP_UPSTREAM "${SHIP_WORK}/llama.cpp")

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# The source has no .git, and a repository further up would lend it the wrong commit.
set(GIT_EXE OFF)
set(LLAMA_BUILD_NUMBER 0)
string(SUBSTRING "${SHIP_COMMIT}" 0 9 LLAMA_BUILD_COMMIT)

if(NOT MSVC)
    # ccache hands the compiler relative paths, so both spellings are mapped away.
    add_compile_options("-ffile-prefix-map=${SHIP_WORK}/=" "-ffile-prefix-map=../=")
endif()

if(SHIP_ZIG)
    # It knows few options after -Xlinker, which CMake would use for a Clang.
    foreach(language C CXX)
        set(CMAKE_${language}_LINKER_WRAPPER_FLAG "-Wl,")
        set(CMAKE_${language}_LINKER_WRAPPER_FLAG_SEP ",")
    endforeach()
    # It turns off each feature that is not named, and to LLVM 20 512-bit registers are one.
    if(GGML_AVX512)
        add_compile_options(-mevex512)
    endif()
    # It takes a CPU and LLVM's names of features: generic+v8_2a+fullfp16 for armv8.2-a+fp16.
    if(GGML_CPU_ARM_ARCH MATCHES "^armv([0-9.]+)-a(.*)")
        string(REPLACE "." "_" level "${CMAKE_MATCH_1}")
        string(REPLACE "+fp16" "+fullfp16" features "${CMAKE_MATCH_2}")
        set(GGML_CPU_ARM_ARCH "generic+v${level}a${features}" CACHE STRING "" FORCE)
    endif()
endif()

function(ship target name)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}"
                          LIBRARY_OUTPUT_DIRECTORY "${SHIP_OUT}" RUNTIME_OUTPUT_DIRECTORY "${SHIP_OUT}")
endfunction()

# Upstream can change so that a hook of ours does nothing, and everything still compiles. So each hook
# says how it shows: as a "symbol" in that source's object file, or as a "flag" that it is compiled with.
file(WRITE "${CMAKE_BINARY_DIR}/couplings.txt" "")
function(ship_expect coupling source kind text)
    file(APPEND "${CMAKE_BINARY_DIR}/couplings.txt" "${coupling}\t${source}\t${kind}\t${text}\n")
endfunction()

include(hardening.cmake)

file(WRITE "${CMAKE_BINARY_DIR}/empty.c" "typedef int ship_empty;\n")
# Sets SHIP_RUNTIME, what C++ code links with, and defines ship_llama(). Bindings open libllama by
# its plain file name, but our other libraries must not bind to another package's of that name.
include(${SHIP_SYSTEM}.cmake)

block()
    link_libraries(${SHIP_RUNTIME})
    # Some packages have libmtmd's source without this file. core/mtmd then builds it.
    if(NOT EXISTS "${SHIP_UPSTREAM}/tools/mtmd/CMakeLists.txt")
        set(LLAMA_BUILD_MTMD OFF)
    endif()
    add_subdirectory("${SHIP_UPSTREAM}" upstream EXCLUDE_FROM_ALL)
endblock()
ship(ggml-base ${SHIP_BASE}-ggml-base)

if(DEFINED SHIP_TARGET)
    ship(${SHIP_TARGET} ${SHIP_MODULE})
    target_sources(${SHIP_TARGET} PRIVATE stamp.c)
    set_source_files_properties(stamp.c TARGET_DIRECTORY ${SHIP_TARGET}
                                PROPERTIES COMPILE_DEFINITIONS "LRT_COMMIT=\"${SHIP_COMMIT}\"")
    add_custom_target(ship-all DEPENDS ${SHIP_TARGET})
    if(SHIP_TARGET STREQUAL ggml-cpu)
        include(cpu/tuning.cmake)
    endif()
else()
    add_subdirectory(${SHIP_PART})
endif()
