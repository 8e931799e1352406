add_custom_target(ship-all DEPENDS ship-probe ship-runner)
ship(ggml ${SHIP_PACKAGE}-ggml)
ship(mtmd mtmd)
ship_llama()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# llama_decode is deprecated, but older commits, which users may pin, have nothing else.
add_compile_options(-Wall -Wextra -Wno-deprecated-declarations)
if(WIN32)
    set(system system_windows.c)
else()
    set(system system_posix.c)
endif()

add_library(ship-probe SHARED probe.c)
ship(ship-probe ${SHIP_PACKAGE}-probe)

add_library(ship-shim SHARED runtime.c choice.c host.c model.c model_file.c text.c generate.c guard.cpp ../cpus.c ${system})
target_compile_definitions(ship-shim PRIVATE LRT_BUILDING "LRT_COMMIT=\"${SHIP_COMMIT}\"")
target_link_libraries(ship-shim PRIVATE llama ship-probe ${SHIP_RUNTIME} ${CMAKE_DL_LIBS})
ship(ship-shim ${SHIP_PACKAGE}-shim)

add_executable(ship-runner runner.c runner_drivers.c runner_gpu.c runner_tools.c probe.c ${system})
target_link_libraries(ship-runner PRIVATE ship-shim mtmd ${CMAKE_DL_LIBS})
# With the default -fPIE, stdin is a copy relocation, which glibc 2.17 leaves NULL.
target_compile_options(ship-runner PRIVATE -fPIC)
ship(ship-runner ${SHIP_PACKAGE}-runner)
