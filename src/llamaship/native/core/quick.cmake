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

# Newer commits compile the files in models/ several at a time, which takes a third as long. For an
# older one that is safe only for a file that defines no name of its own.
foreach(library llama mtmd)
    get_target_property(is_joined ${library} UNITY_BUILD)
    if(is_joined)
        continue()
    endif()
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    foreach(source ${sources})
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
        file(STRINGS "${source}" own_names REGEX
             "^(#define|class|const|constexpr|enum|inline|namespace|static|struct|typedef|union|using)[ {]")
        if(own_names OR NOT source MATCHES "/models/[^/]+$")
            set_source_files_properties("${source}" TARGET_DIRECTORY ${library} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
        endif()
    endforeach()
    set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
endforeach()

# Elsewhere, a file may have to define a macro before it includes them.
if(SHIP_SYSTEM STREQUAL glibc AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(headers algorithm array cmath functional map memory set sstream stdexcept string unordered_map unordered_set vector)
    list(TRANSFORM headers REPLACE ".+" "<\\0>")
    target_precompile_headers(llama PRIVATE ${headers})
    target_precompile_headers(mtmd PRIVATE ${headers})
endif()
