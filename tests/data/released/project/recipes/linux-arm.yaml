# What Linux on arm64 adds to every recipe.
format_version: 1

system_libraries: [ld-linux-aarch64.so.1]

allowed_instructions:
  - instruction: atomics
    function: __aarch64_*
    reason: libgcc's helpers check HWCAP first
