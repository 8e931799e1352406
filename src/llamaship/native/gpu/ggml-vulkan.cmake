# Vulkan's headers and its loader are in the toolchain, as CMake itself is.
cmake_path(GET CMAKE_COMMAND PARENT_PATH SHIP_BIN)
cmake_path(GET SHIP_BIN PARENT_PATH CMAKE_PREFIX_PATH)
if(NOT CMAKE_CROSSCOMPILING)
    return()
endif()

include(gpu/linking.cmake)
if(WIN32)
    set(loader vulkan-1.dll)
else()
    set(loader libvulkan.so.1)
endif()
ship_link_names(Vulkan_LIBRARY ${loader} "${CMAKE_PREFIX_PATH}/include/vulkan/vulkan_core.h"
                "VKAPI_CALL (vk[A-Za-z0-9]+)")

# Upstream's shader generator runs on the build machine, whose C++ library may be too old for it.
file(GLOB host_cxx "${SHIP_BIN}/${CMAKE_HOST_SYSTEM_PROCESSOR}-*-linux-gnu-g++")
string(REGEX REPLACE "g\\+\\+$" "gcc" host_c "${host_cxx}")
set(GGML_VULKAN_SHADERS_GEN_TOOLCHAIN "${CMAKE_BINARY_DIR}/host.cmake" CACHE FILEPATH "")
file(WRITE "${GGML_VULKAN_SHADERS_GEN_TOOLCHAIN}"
     "set(CMAKE_C_COMPILER [[${host_c}]])\nset(CMAKE_CXX_COMPILER [[${host_cxx}]])\n"
     "set(CMAKE_EXE_LINKER_FLAGS_INIT -static-libstdc++)\n")
