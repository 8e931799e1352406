# Upstream's server, CLI, bench and quantize. Added to the recipe of the platform's core.
format_version: 1

cmake:
  LLAMA_BUILD_COMMON: ON
  LLAMA_BUILD_TOOLS: ON
  LLAMA_BUILD_SERVER: ON
  # A TLS library inside a wheel would need a release for each of its security fixes.
  LLAMA_OPENSSL: OFF
  LLAMA_CURL: OFF

system_libraries: [librt.so.1, shell32.dll, ws2_32.dll]
