# Makes llama-cpp-sys-2 link with a fetched runtime, and compile no llama.cpp. Name this file in the
# variable CMAKE_PROJECT_INCLUDE, and the runtime's flat folder in LLAMA_RUNTIME_DIR.
set(runtime "$ENV{LLAMA_RUNTIME_DIR}")
file(GLOB ggml "${runtime}/lib*-ggml.so" "${runtime}/lib*-ggml-base.so")
if(NOT ggml)
    message(FATAL_ERROR "LLAMA_RUNTIME_DIR is '${runtime}', which is not a runtime's flat folder")
endif()

# The crate links with each lib*.so that is installed, and copies it beside the program. A linker
# script leaves the libraries where they are, beside their modules.
list(JOIN ggml "\" \"" ggml)
file(WRITE "${CMAKE_BINARY_DIR}/libprebuilt.so" "INPUT(\"${runtime}/libllama.so\" \"${ggml}\")\n")
install(FILES "${CMAKE_BINARY_DIR}/libprebuilt.so" DESTINATION lib)

# return() in a macro leaves the calling file: upstream's ends at its first folder.
macro(add_subdirectory)
    return()
endmacro()
