# Bindings and programs ask for upstream's file names and SONAMEs, and our libraries have private
# ones. A stub leads from the first to the second. It is a real file, since .NET follows no links.
foreach(library ggml-base ggml llama mtmd)
    get_target_property(major ${library} SOVERSION)
    if(NOT major)
        set(major 0)
    endif()
    ship_stubs(${library} ${major})
endforeach()
