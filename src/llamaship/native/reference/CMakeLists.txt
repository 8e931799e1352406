# An unoptimised core, and with SHIP_GENERATOR upstream's test that writes a tiny model of each architecture.
add_subdirectory(../core core)
# An optimiser removes the unused code of its audio library that calls dlopen.
target_link_libraries(mtmd PRIVATE ${CMAKE_DL_LIBS})
if(NOT SHIP_GENERATOR)
    return()
endif()

# Only the test's other modes call the rest of llama-common, which takes minutes to compile. A library
# may leave those calls unresolved, so the test is one, `main` and all.
add_library(ship-test SHARED "${SHIP_UPSTREAM}/tests/test-llama-archs.cpp" "${SHIP_UPSTREAM}/common/log.cpp" common.cpp)
ship(ship-test generator)
target_compile_features(ship-test PRIVATE cxx_std_17)
# It starts anew for each architecture, and unoptimised it spends seconds on its random numbers each time.
target_compile_options(ship-test PRIVATE -O1 $<$<BOOL:${SHIP_TRIAL}>:-fsyntax-only>)
target_include_directories(ship-test PRIVATE "${SHIP_UPSTREAM}/common" "${SHIP_UPSTREAM}/vendor")
target_link_libraries(ship-test PRIVATE llama ${SHIP_RUNTIME})

add_executable(ship-generator "${CMAKE_BINARY_DIR}/empty.c")
ship(ship-generator generator)
add_dependencies(ship-all ship-generator)
target_link_libraries(ship-generator PRIVATE ship-test)
if(APPLE)
    target_link_options(ship-test PRIVATE LINKER:-undefined,dynamic_lookup,-no_fixup_chains)
else()
    target_link_options(ship-test PRIVATE LINKER:-z,undefs,-z,lazy)
    target_link_options(ship-generator PRIVATE LINKER:--allow-shlib-undefined)
endif()
