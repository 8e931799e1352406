# Upstream's helper library. Added to the recipe of each core when the pin says `llama_common`.
format_version: 1

cmake:
  LLAMA_BUILD_COMMON: ON
  # A TLS library inside a wheel would need a release for each of its security fixes.
  LLAMA_OPENSSL: OFF
  LLAMA_CURL: OFF

system_libraries: [librt.so.1, shell32.dll, ws2_32.dll]
