# The libraries read models and text from strangers. audit/hardening.py holds the files to this.
option(HARDEN "Build with the platform's usual defences against faults of memory" ON)
if(NOT HARDEN)
    return()
endif()

# Microsoft's compiler guards the stack unasked.
if(NOT MSVC)
    add_compile_options($<$<COMPILE_LANGUAGE:C,CXX,CUDA>:-fstack-protector-strong>)
    # A card's code has no protector.
    add_compile_options("$<$<COMPILE_LANGUAGE:HIP>:SHELL:-Xarch_host -fstack-protector-strong>")
    # With MinGW, it names the library that reports a damaged stack.
    add_link_options(-fstack-protector-strong)
endif()
# musl has no checked functions, and Apple's headers turn them on unasked.
if(SHIP_SYSTEM STREQUAL glibc OR MINGW)
    add_compile_definitions(_FORTIFY_SOURCE=2)
endif()
if(SHIP_SYSTEM MATCHES "glibc|musl")
    add_link_options(LINKER:-z,relro,-z,now)
endif()
