# Writes forward.def, which hands each llama_ function in EXPORTS on to the DLL named OWNER.
file(STRINGS "${EXPORTS}" names REGEX "^ *llama_[a-z0-9_]+ @[0-9]+$")
list(TRANSFORM names REPLACE "^ *([a-z0-9_]+) .*" "\\1 = \"${OWNER}.\\1\"\n")
file(WRITE forward.def "EXPORTS\n" ${names})
