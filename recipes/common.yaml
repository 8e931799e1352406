# What the core and every module share.
format_version: 1

cmake:
  CMAKE_BUILD_TYPE: Release
  BUILD_SHARED_LIBS: ON
  GGML_BACKEND_DL: ON
  GGML_NATIVE: OFF
  # libgomp is often missing, and a second OpenMP runtime clashes with PyTorch's.
  GGML_OPENMP: OFF
  # On by default on macOS. Metal is a variant; the other two would compute with code of the OS,
  # which the gate cannot vouch for.
  GGML_METAL: OFF
  GGML_BLAS: OFF
  GGML_ACCELERATE: OFF
  LLAMA_BUILD_COMMON: OFF
  # It would download during the build.
  LLAMA_USE_PREBUILT_UI: OFF

system_libraries:
  - ld-linux-x86-64.so.2
  - libc.so.6
  - libdl.so.2
  - libgcc_s.so.1
  - libm.so.6
  - libpthread.so.0

allowed_instructions:
  - instruction: cpuid
    reason: every x86-64 CPU has it
  - instruction: pause
    reason: encoded as REP NOP, which every CPU runs
  - instruction: endbr64
    reason: a NOP on CPUs without CET
  - instruction: tzcnt
    reason: encoded as REP BSF, which compilers emit only where BSF gives the same result
