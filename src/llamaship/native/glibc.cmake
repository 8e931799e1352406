include(elf.cmake)
# GNU-unique symbols would be shared with any other C++ library in the process.
add_compile_options($<$<COMPILE_LANGUAGE:CXX,CUDA>:-fno-gnu-unique>)
# A static libgcc would abort when an exception crosses libraries.
add_link_options(-shared-libgcc LINKER:--as-needed)
# Data too: a vtable taken from the host program would free our objects with its C++ runtime.
add_link_options(LINKER:-Bsymbolic)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    # Some kernels use pages of 64 KiB. The rest work around errata of the Cortex-A53.
    add_link_options(LINKER:-z,max-page-size=65536 -mfix-cortex-a53-835769 -mfix-cortex-a53-843419)
    add_compile_options(-mfix-cortex-a53-835769)
endif()
# CUDA 11's GCC lacks this option. There our C++ runtime comes first, and --as-needed drops GCC's.
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    add_link_options($<$<LINK_LANGUAGE:CXX,CUDA>:-nostdlib++>)
endif()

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
add_library(ship-cxx SHARED "${CMAKE_BINARY_DIR}/empty.c")
# Its data, such as std::cout, may be copied into a program, and must then be found there.
target_link_options(ship-cxx PRIVATE LINKER:--version-script=cxx.map,-Bsymbolic-functions)
target_link_libraries(ship-cxx PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${CMAKE_BINARY_DIR}/weak.a>" m dl pthread)
ship(ship-cxx ${SHIP_BASE}-cxx)
set(SHIP_RUNTIME ship-cxx m pthread)
