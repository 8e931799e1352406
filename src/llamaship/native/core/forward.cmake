# Writes forward-LIBRARY.def, which hands each function of the import library IMPORTS on to the DLL
# named OWNER.
execute_process(COMMAND "${NM}" "${IMPORTS}" OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T (llama|ggml|gguf)_[a-z0-9_]+\n" names "${symbols}")
list(TRANSFORM names REPLACE "^ T (.*)\n" "\\1 = \"${OWNER}.\\1\"\n")
file(WRITE forward-${LIBRARY}.def "EXPORTS\n" ${names})
