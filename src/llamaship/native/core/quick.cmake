# Shortens the core's build, which each move of the pin repeats. docs/reference/speed.md has the figures.
option(QUICK_CORE "Optimise less where a model spends no time, and precompile the C++ library's headers" ON)
if(NOT QUICK_CORE OR NOT core_files IN_LIST SHIP_HAS)
    return()
endif()

# The files that are named here load models or describe them, and those in models/ build graphs. Any
# other may loop over text, tokens, cells of the cache, pixels or samples, so a new one stays optimised.
file(GLOB files "${SHIP_UPSTREAM}/src/*.cpp" "${SHIP_UPSTREAM}/tools/mtmd/*.cpp")
set(llama_names "llama(-(adapter|arch|chat|cparams|hparams|impl|io|mmap|model.*|quant))?|unicode-data")
list(FILTER files EXCLUDE REGEX "/(${llama_names}|clip|mtmd(-(graph|model|subcontext))?)\\.cpp$")
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O3")
    target_compile_options(llama PRIVATE -O1)
    target_compile_options(mtmd PRIVATE -O1)
    set_source_files_properties(${files} TARGET_DIRECTORY llama mtmd PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
    ship_expect(QUICK_CORE "${SHIP_UPSTREAM}/src/llama-context.cpp" flag -O3)
endif()

# Elsewhere, a file may have to define a macro before it includes them.
if(SHIP_SYSTEM STREQUAL glibc AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(headers algorithm array cmath functional map memory set sstream stdexcept string unordered_map unordered_set vector)
    list(TRANSFORM headers REPLACE ".+" "<\\0>")
    target_precompile_headers(llama PRIVATE ${headers})
    target_precompile_headers(mtmd PRIVATE ${headers})
endif()
