ship(ggml ${SHIP_PACKAGE}-ggml)
ship(llama llama)
ship(mtmd mtmd)

# Bindings open libllama by its plain file name, but under a plain SONAME our other libraries would
# bind to whichever libllama the process loaded first. So its SONAME is private, and an empty
# library of that name leads the dynamic linker to it when it is not loaded yet.
set_target_properties(llama PROPERTIES NO_SONAME ON)
target_link_options(llama PRIVATE LINKER:-soname,lib${SHIP_PACKAGE}-llama.so)
add_library(ship-plain-name SHARED "${CMAKE_BINARY_DIR}/empty.c")
set_target_properties(ship-plain-name PROPERTIES OUTPUT_NAME llama
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_library(ship-alias SHARED "${CMAKE_BINARY_DIR}/empty.c")
target_link_libraries(ship-alias PRIVATE -Wl,--no-as-needed ship-plain-name)
set_target_properties(ship-alias PROPERTIES OUTPUT_NAME ${SHIP_PACKAGE}-llama
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/alias")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE)
# llama_decode is deprecated, but older commits, which users may pin, have nothing else.
add_compile_options(-Wall -Wextra -Wno-deprecated-declarations)

add_library(ship-probe SHARED probe.c)
ship(ship-probe ${SHIP_PACKAGE}-probe)

add_library(ship-shim SHARED runtime.c model.c model_file.c text.c generate.c guard.cpp)
target_compile_definitions(ship-shim PRIVATE "LRT_COMMIT=\"${SHIP_COMMIT}\"")
target_link_libraries(ship-shim PRIVATE llama ship-cxx m dl pthread)
ship(ship-shim ${SHIP_PACKAGE}-shim)

add_executable(ship-runner runner.c runner_drivers.c runner_gpu.c runner_tools.c probe.c)
target_link_libraries(ship-runner PRIVATE ship-shim mtmd dl)
# With the default -fPIE, stdin is a copy relocation, which glibc 2.17 leaves NULL.
target_compile_options(ship-runner PRIVATE -fPIC)
ship(ship-runner ${SHIP_PACKAGE}-runner)

# Copied last: while linking, the empty library would hide libllama's symbols.
add_custom_target(ship-all COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:ship-alias> "${SHIP_OUT}"
                  DEPENDS ship-probe ship-runner ship-alias)
