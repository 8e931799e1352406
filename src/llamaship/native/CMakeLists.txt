# Wraps the unpatched llama.cpp tree, which the build links beside this folder.
# SHIP_PACKAGE    import name of the release; prefix of every private library name
# SHIP_COMMIT     the pinned commit
# SHIP_TARGET     upstream's target for a module; unset for the core
# SHIP_MODULE     that module's file name, without "lib" and suffix
cmake_minimum_required(VERSION 3.28)
project(llamaship C CXX ASM)
# Before upstream looks for the toolkit: CMake then asks nvcc where it is, whatever its layout.
if(DEFINED CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
endif()
if(GGML_VULKAN)
    # Its headers and its loader are in the toolchain, as CMake itself is.
    cmake_path(GET CMAKE_COMMAND PARENT_PATH SHIP_BIN)
    cmake_path(GET SHIP_BIN PARENT_PATH CMAKE_PREFIX_PATH)
endif()

set(SHIP_OUT "${CMAKE_BINARY_DIR}/ship")
cmake_path(GET CMAKE_SOURCE_DIR PARENT_PATH SHIP_WORK)
set(SHIP_UPSTREAM "${SHIP_WORK}/llama.cpp")

set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")

# The source has no .git, and a repository further up would lend it the wrong commit.
set(GIT_EXE OFF)
set(LLAMA_BUILD_NUMBER 0)
string(SUBSTRING "${SHIP_COMMIT}" 0 9 LLAMA_BUILD_COMMIT)

# ccache hands the compiler relative paths, so both spellings are mapped away.
add_compile_options("-ffile-prefix-map=${SHIP_WORK}/=" "-ffile-prefix-map=../=")
# GNU-unique symbols would be shared with any other C++ library in the process.
add_compile_options($<$<COMPILE_LANGUAGE:CXX,CUDA>:-fno-gnu-unique>)
# RPATH, unlike RUNPATH, is searched before LD_LIBRARY_PATH. A static libgcc would abort when an
# exception crosses libraries.
add_link_options(-shared-libgcc
                 LINKER:--as-needed,--build-id=sha1,--disable-new-dtags,-Bsymbolic-functions
                 LINKER:-z,defs,-z,noexecstack)
# CUDA 11's GCC lacks this option. There our C++ runtime comes first, and --as-needed drops GCC's.
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    add_link_options($<$<LINK_LANGUAGE:CXX,CUDA>:-nostdlib++>)
endif()

function(ship target name)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME "${name}"
                          LIBRARY_OUTPUT_DIRECTORY "${SHIP_OUT}" RUNTIME_OUTPUT_DIRECTORY "${SHIP_OUT}")
endfunction()

# One private C++ runtime for all libraries. The system's is too old on manylinux2014, a static
# copy in each library breaks std::regex, and a renamed shared one clashes with PyTorch's.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
                OUTPUT_VARIABLE SHIP_STDCXX OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# Only its GNU-unique symbols are weakened: a weak reference would pull nothing from libc.
execute_process(COMMAND "${CMAKE_NM}" --quiet --defined-only "${SHIP_STDCXX}"
                OUTPUT_VARIABLE SHIP_SYMBOLS COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " u [^\n]+" SHIP_UNIQUE "${SHIP_SYMBOLS}")
list(TRANSFORM SHIP_UNIQUE REPLACE "^ u (.*)" "\\1\n")
file(WRITE "${CMAKE_BINARY_DIR}/unique.txt" ${SHIP_UNIQUE})
execute_process(COMMAND "${CMAKE_OBJCOPY}" --strip-debug --weaken-symbols=unique.txt "${SHIP_STDCXX}" weak.a
                WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)
string(TOUPPER "${SHIP_PACKAGE}_CXX" SHIP_CXX_VERSION)
file(WRITE "${CMAKE_BINARY_DIR}/cxx.map" "${SHIP_CXX_VERSION} { global: *; };\n")
file(WRITE "${CMAKE_BINARY_DIR}/empty.c" "typedef int ship_empty;\n")
add_library(ship-cxx SHARED "${CMAKE_BINARY_DIR}/empty.c")
target_link_options(ship-cxx PRIVATE LINKER:--version-script=cxx.map)
target_link_libraries(ship-cxx PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${CMAKE_BINARY_DIR}/weak.a>" m dl pthread)
ship(ship-cxx ${SHIP_PACKAGE}-cxx)

block()
    link_libraries(ship-cxx m pthread)
    add_subdirectory("${SHIP_UPSTREAM}" upstream EXCLUDE_FROM_ALL)
endblock()
ship(ggml-base ${SHIP_PACKAGE}-ggml-base)

if(DEFINED SHIP_TARGET)
    ship(${SHIP_TARGET} ${SHIP_MODULE})
    target_sources(${SHIP_TARGET} PRIVATE stamp.c)
    set_source_files_properties(stamp.c TARGET_DIRECTORY ${SHIP_TARGET}
                                PROPERTIES COMPILE_DEFINITIONS "LRT_COMMIT=\"${SHIP_COMMIT}\"")
    add_custom_target(ship-all DEPENDS ${SHIP_TARGET})
else()
    add_subdirectory(core)
endif()
