# The plain build: the core and the first CPU module once more, where no optimiser can have
# miscompiled them. The gate compares with it. It is added to their recipes, and never ships.
format_version: 1

cmake:
  CMAKE_C_FLAGS_RELEASE: -O0 -DNDEBUG
  CMAKE_CXX_FLAGS_RELEASE: -O0 -DNDEBUG
  HARDEN: OFF
