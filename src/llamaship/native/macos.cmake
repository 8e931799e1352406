# Each library is found through @rpath, by a program that links with it and by the libraries beside
# it. Nothing is edited after the linker has signed it.
set(CMAKE_MACOSX_RPATH ON)
set(CMAKE_BUILD_WITH_INSTALL_NAME_DIR ON)
set(CMAKE_INSTALL_NAME_DIR "@rpath")
set(CMAKE_INSTALL_RPATH "@loader_path")
add_link_options(LINKER:-dead_strip,-S)
if(SHIP_ZIG)
    # Its linker makes no bundles; dlopen takes a dynamic library just as well.
    set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS "-shared -install_name @rpath/lib${SHIP_MODULE}.so")
endif()

# dyld takes any loaded library of the same @rpath name, so ours have private ones.
function(ship_llama)
    ship(llama ${SHIP_CORE}-llama)
    ship(mtmd ${SHIP_CORE}-mtmd)
endfunction()

function(ship_stubs library major)
    foreach(name ${library} ${library}.${major})
        add_library(ship-stub-${name} SHARED "${CMAKE_BINARY_DIR}/empty.c")
        target_link_libraries(ship-stub-${name} PRIVATE ${library})
        # Zig's linker cannot export another library again. Its stubs serve dlsym, but not the linker.
        if(NOT SHIP_ZIG)
            target_link_options(ship-stub-${name} PRIVATE "LINKER:-reexport_library,$<TARGET_FILE:${library}>")
        endif()
        ship(ship-stub-${name} ${name})
        add_dependencies(ship-all ship-stub-${name})
    endforeach()
endfunction()
