# CMake includes it after the wrapper's project(). Upstream's libraries stay as they are, but for the CPU
# module, into which our threads are compiled.
function(sanitise)
    set(flags -g -fsanitize=${SANITISERS} -fno-sanitize-recover=all)
    foreach(target ship-choice ship-loading ship-system ship-shim ship-runner ggml ggml-cpu)
        if(TARGET ${target})
            target_compile_options(${target} PRIVATE ${flags} -U_FORTIFY_SOURCE)
            target_link_options(${target} PRIVATE ${flags})
        endif()
    endforeach()
endfunction()
cmake_language(DEFER CALL sanitise)
