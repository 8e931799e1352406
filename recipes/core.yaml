# libllama, libggml, libmtmd and the shim, for the platform's oldest CPU.
format_version: 1
extends: common

cmake:
  GGML_CPU: OFF
  LLAMA_BUILD_MTMD: ON
  # Video input would start ffmpeg from PATH.
  LLAMA_SUBPROCESS: OFF
  MTMD_VIDEO: OFF

licenses:
  libstdc++-gpl: {package: binutils_impl_*, file: COPYING3, compiler: gcc}
  libstdc++-exception: {package: libstdcxx, file: RUNTIME.LIBRARY.EXCEPTION, compiler: gcc}
  libc++: {in_toolkit: true, file: lib/zig/libcxx/LICENSE.TXT, compiler: zig}

allowed_instructions:
  - instruction: xgetbv
    function: lrt_xcr0
    reason: runs only when CPUID shows OSXSAVE
  - instruction: rdrand
    function: "*__x86_rd*"
    reason: std::random_device checks CPUID first
  - instruction: rdseed
    function: "*__x86_rdseed*"
    reason: std::random_device checks CPUID first
  - instruction: lzcnt
    function: "*ma_dr_flac_*"
    reason: miniaudio's FLAC decoder checks CPUID first
