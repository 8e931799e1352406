# The Vulkan module, with its shaders compiled in.
format_version: 1
extends: common
target: ggml-vulkan

cmake:
  GGML_CPU: OFF
  GGML_VULKAN: ON

licenses:
  vulkan-headers: {package: libvulkan-headers, file: Apache-2.0.txt}
  spirv-headers: {package: spirv-headers, file: LICENSE}

driver_libraries: [libvulkan.so.1]
