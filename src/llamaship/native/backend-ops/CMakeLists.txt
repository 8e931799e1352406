# Upstream's tests of each operation, as a library that the core's runner opens. It never ships.
ship(ggml ${SHIP_CORE}-ggml)
add_library(ship-backend-ops SHARED tests.cpp)
ship(ship-backend-ops backend-ops)
add_custom_target(ship-all DEPENDS ship-backend-ops)
target_compile_features(ship-backend-ops PRIVATE cxx_std_17)
# More optimising doubles the time to compile, and gains little.
target_compile_options(ship-backend-ops PRIVATE -O1 -w $<$<BOOL:${SHIP_TRIAL}>:-fsyntax-only>)
set_target_properties(ship-backend-ops PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(ship-backend-ops PRIVATE "${SHIP_UPSTREAM}")
target_link_libraries(ship-backend-ops PRIVATE ggml ${SHIP_RUNTIME})
