# Notices for the code that llama.cpp bundles, or has bundled. Added to the recipe of the core and of
# each module. A notice ships if a file that it `covers` was compiled.
format_version: 1

licenses:
  llama.cpp: {file: LICENSE, covers: [ggml/*, vendor/hash/hash.*]}
  cpp-httplib: {file: vendor/cpp-httplib/LICENSE, covers: [vendor/cpp-httplib/*]}
  llamafile: {file: ggml/src/ggml-cpu/llamafile/sgemm.cpp, start: // Copyright, end: "\n\n", covers: [ggml/src/ggml-cpu/llamafile/*]}
  miniaudio: {file: vendor/miniaudio/miniaudio.h, start: This software is available as a choice, end: "*/", covers: [vendor/miniaudio/*]}
  minja: {file: vendor/minja/minja.hpp, start: Copyright, end: "*/", covers: [vendor/minja/*]}
  nlohmann-json: {file: licenses/LICENSE-jsonhpp, covers: [vendor/nlohmann/*]}
  rotate-bits: {file: vendor/hash/rotate-bits/LICENSE.md, covers: [vendor/hash/rotate-bits/*]}
  sha1: {file: vendor/hash/sha1/sha1.c, start: SHA-1 in C, end: Test Vectors, covers: [vendor/hash/sha1/*]}
  sha256: {file: vendor/hash/sha256/LICENSE, covers: [vendor/hash/sha256/*]}
  stb_image: {file: vendor/stb/stb_image.h, start: This software is available under 2, end: "*/", covers: [vendor/stb/stb_image.h]}
  subprocess: {file: vendor/sheredom/subprocess.h, start: This is free, end: "*/", covers: [vendor/sheredom/subprocess.h]}
  xxhash: {file: vendor/hash/xxhash/LICENSE, covers: [vendor/hash/xxhash/*]}
  yarn: {file: ggml/src/ggml-cpu/*.c*, start: // YaRN algorithm, end: static void, covers: [ggml/src/ggml-cpu/ops.cpp]}
