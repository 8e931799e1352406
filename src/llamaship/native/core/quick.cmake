# Shortens the core's build, which each move of the pin repeats. docs/reference/speed.md has the figures.
option(QUICK_CORE "Optimise less where a model spends no time, and precompile the C++ library's headers" ON)
if(NOT QUICK_CORE)
    return()
endif()

# These have loops over text, tokens, cells of the cache, pixels or samples. The rest load models and build graphs.
file(GLOB files "${SHIP_UPSTREAM}/src/*.cpp" "${SHIP_UPSTREAM}/tools/mtmd/*.cpp")
list(FILTER files INCLUDE REGEX "/(unicode|llama-(vocab|sampl.*|grammar|kv-cache|batch|context|graph)|mtmd-(image|audio|helper))\\.cpp$")
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O3")
    target_compile_options(llama PRIVATE -O1)
    target_compile_options(mtmd PRIVATE -O1)
    set_source_files_properties(${files} TARGET_DIRECTORY llama mtmd PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
endif()

# Elsewhere, a file may have to define a macro before it includes them.
if(SHIP_SYSTEM STREQUAL glibc AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(headers algorithm array cmath functional map memory set sstream stdexcept string unordered_map unordered_set vector)
    list(TRANSFORM headers REPLACE ".+" "<\\0>")
    target_precompile_headers(llama PRIVATE ${headers})
    target_precompile_headers(mtmd PRIVATE ${headers})
endif()
