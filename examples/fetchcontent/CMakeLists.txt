# Downloads a runtime while configuring, and builds ../c/stream.c against it.
#
#   cmake -S examples/fetchcontent -B build -DRUNTIME_URL=... -DRUNTIME_SHA256=...
#   cmake --build build
#
# SITE/flat/llama-runtime/VERSION/PLATFORM.txt has both values. A project of your own writes them
# into this file, so that every build gets the same bytes.
cmake_minimum_required(VERSION 3.24)
project(stream C)

set(RUNTIME_URL "" CACHE STRING "The address of a flat archive")
set(RUNTIME_SHA256 "" CACHE STRING "Its SHA-256")
if(NOT RUNTIME_URL OR NOT RUNTIME_SHA256)
    message(FATAL_ERROR "Set RUNTIME_URL and RUNTIME_SHA256")
endif()

include(FetchContent)
FetchContent_Declare(runtime URL "${RUNTIME_URL}" URL_HASH "SHA256=${RUNTIME_SHA256}")
FetchContent_MakeAvailable(runtime)
find_package(llama-runtime CONFIG REQUIRED PATHS "${runtime_SOURCE_DIR}" NO_DEFAULT_PATH)

add_executable(stream ../c/stream.c)
target_link_libraries(stream PRIVATE llama-runtime::shim)
