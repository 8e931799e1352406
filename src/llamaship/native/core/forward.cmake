# Writes forward-LIBRARY.def, which hands each function in EXPORTS on to the DLL named OWNER.
file(STRINGS "${EXPORTS}" names REGEX "^ *(llama|ggml|gguf)_[a-z0-9_]+ @[0-9]+$")
list(TRANSFORM names REPLACE "^ *([a-z0-9_]+) .*" "\\1 = \"${OWNER}.\\1\"\n")
file(WRITE forward-${LIBRARY}.def "EXPORTS\n" ${names})
