set(CMAKE_INSTALL_RPATH "$ORIGIN")
# RPATH, unlike RUNPATH, is searched before LD_LIBRARY_PATH.
add_link_options(LINKER:--build-id=sha1,--disable-new-dtags LINKER:-z,defs,-z,noexecstack)

function(ship_stub library file)
    add_library(ship-stub-${file} SHARED "${CMAKE_BINARY_DIR}/empty.c")
    target_link_libraries(ship-stub-${file} PRIVATE -Wl,--no-as-needed ${library})
    set_target_properties(ship-stub-${file} PROPERTIES PREFIX "" SUFFIX "")
    ship(ship-stub-${file} ${file})
    add_dependencies(ship-all ship-stub-${file})
endfunction()

function(ship_stubs library major)
    ship_stub(${library} lib${library}.so.${major})
    if(library MATCHES "^ggml")
        ship_stub(${library} lib${library}.so)
        # Another package's libggml must not be taken for loaded because this one is.
        set_target_properties(ship-stub-lib${library}.so PROPERTIES NO_SONAME ON)
    endif()
endfunction()

# libllama's SONAME is private, and an empty library of that name leads the dynamic linker to it
# when it is not loaded yet.
function(ship_llama)
    ship(llama llama)
    set_target_properties(llama PROPERTIES NO_SONAME ON)
    target_link_options(llama PRIVATE LINKER:-soname,lib${SHIP_CORE}-llama.so)
    add_library(ship-plain-name SHARED "${CMAKE_BINARY_DIR}/empty.c")
    set_target_properties(ship-plain-name PROPERTIES OUTPUT_NAME llama
                          LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_library(ship-alias SHARED "${CMAKE_BINARY_DIR}/empty.c")
    target_link_libraries(ship-alias PRIVATE -Wl,--no-as-needed ship-plain-name)
    set_target_properties(ship-alias PROPERTIES OUTPUT_NAME ${SHIP_CORE}-llama
                          LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/alias")
    # Copied last: while linking, the empty library would hide libllama's symbols.
    add_dependencies(ship-all ship-alias)
    add_custom_command(TARGET ship-all POST_BUILD
                       COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:ship-alias> "${SHIP_OUT}")
endfunction()
