add_custom_target(ship-all DEPENDS ship-probe ship-runner)
if(NOT TARGET mtmd)
    add_subdirectory(mtmd)
endif()
ship(ggml ${SHIP_PACKAGE}-ggml)
ship(mtmd mtmd)
ship_llama()
include(upstream_names.cmake)
include(quick.cmake)
# For a binding that calls it. The tools, which also turn it on, have their own copy.
if(LLAMA_BUILD_COMMON AND SHIP_PART STREQUAL core)
    ship(llama-common ${SHIP_PACKAGE}-llama-common)
    add_dependencies(ship-all llama-common)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# For upstream.h.
list(TRANSFORM SHIP_HAS PREPEND HAS_ OUTPUT_VARIABLE features)
list(TRANSFORM features TOUPPER)
# llama_decode is deprecated, but older commits, which users may pin, have nothing else.
add_compile_options(-Wall -Wextra -Wno-deprecated-declarations)
if(WIN32)
    set(system system_windows)
else()
    set(system system_posix)
endif()

add_library(ship-probe SHARED probe.c)
ship(ship-probe ${SHIP_PACKAGE}-probe)

# For libggml and the runner. It reads JSON with the library that upstream carries.
set(parts common installation host evaluator child stored verdicts damage withheld modules gpu_libraries gpus ${system})
list(TRANSFORM parts REPLACE ".+" "choice/\\0.cpp")
add_library(ship-choice STATIC ${parts})
add_library(ship-system STATIC ${system}.c)
set_target_properties(ship-choice ship-system PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
find_package(Threads REQUIRED)
target_link_libraries(ship-system PRIVATE Threads::Threads)
target_include_directories(ship-choice SYSTEM PUBLIC "${SHIP_UPSTREAM}/vendor" "${SHIP_UPSTREAM}/ggml/src")
string(REPLACE "_" "-" release "${SHIP_PACKAGE}")
set(names "LRT_COMMIT=\"${SHIP_COMMIT}\"" "SHIP_PACKAGE=\"${SHIP_PACKAGE}\"" "SHIP_RELEASE=\"${release}\"")
target_compile_definitions(ship-choice PRIVATE ${names})
target_compile_options(ship-choice PRIVATE -ffunction-sections)
target_link_libraries(ship-choice PRIVATE ggml-base ship-probe ship-system ${CMAKE_DL_LIBS})

# Upstream's two functions get other names, and loading.cpp defines ours.
set_property(SOURCE "${SHIP_UPSTREAM}/ggml/src/ggml-backend-reg.cpp" TARGET_DIRECTORY ggml APPEND PROPERTY COMPILE_DEFINITIONS
             ggml_backend_load_all=upstream_load_all ggml_backend_load_all_from_path=upstream_load_all_from_path)
foreach(name upstream_load_all upstream_load_all_from_path)
    ship_expect(loading "${SHIP_UPSTREAM}/ggml/src/ggml-backend-reg.cpp" symbol ${name})
endforeach()
target_sources(ggml PRIVATE loading.cpp)
set_source_files_properties(loading.cpp TARGET_DIRECTORY ggml PROPERTIES COMPILE_DEFINITIONS "${names}"
                            INCLUDE_DIRECTORIES "${SHIP_UPSTREAM}/ggml/src" COMPILE_OPTIONS "-fvisibility=hidden;-Wno-missing-declarations")
target_link_libraries(ggml PRIVATE ship-choice)

add_library(ship-shim SHARED runtime.c model.c model_file.c text.c chat.cpp generate.c half_precision.c guard.cpp cores.c ../cpus.c)
target_compile_definitions(ship-shim PRIVATE LRT_BUILDING ${names} ${features})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # ggml and the C library keep pointers to its handlers.
    target_link_options(ship-shim PRIVATE LINKER:-z,nodelete)
endif()
target_link_libraries(ship-shim PRIVATE llama ship-system ${SHIP_RUNTIME} ${CMAKE_DL_LIBS})
ship(ship-shim ${SHIP_PACKAGE}-shim)

file(GLOB runner runner/*.c runner/*.cpp runner/backends/*.cpp)
add_executable(ship-runner ${runner} cores.c ../cpus.c)
set_target_properties(ship-runner PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(ship-runner PRIVATE .)
target_compile_definitions(ship-runner PRIVATE ${features})
target_link_libraries(ship-runner PRIVATE ship-choice ship-system ship-shim ship-probe mtmd ${SHIP_RUNTIME} ${CMAKE_DL_LIBS})
# With the default -fPIE, stdin is a copy relocation, which glibc 2.17 leaves NULL.
target_compile_options(ship-runner PRIVATE -fPIC)
ship(ship-runner ${SHIP_PACKAGE}-runner)
