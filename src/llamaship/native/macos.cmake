# Each library is named by its place beside the one that needs it, so there is no search to go
# astray, and nothing is edited after the linker has signed it.
set(CMAKE_MACOSX_RPATH OFF)
set(CMAKE_BUILD_WITH_INSTALL_NAME_DIR ON)
set(CMAKE_INSTALL_NAME_DIR "@loader_path")
add_link_options(LINKER:-dead_strip,-S)
if(SHIP_ZIG)
    # Its linker makes no bundles; dlopen takes a dynamic library just as well.
    set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS "-shared -install_name @loader_path/lib${SHIP_MODULE}.so")
endif()

function(ship_llama)
    ship(llama llama)
endfunction()
