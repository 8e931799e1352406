# cmake -S examples/c -B build -DCMAKE_PREFIX_PATH=/the/runtime && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(stream C)

find_package(llama-runtime CONFIG REQUIRED)

add_executable(stream stream.c)
target_link_libraries(stream PRIVATE llama-runtime::shim)
