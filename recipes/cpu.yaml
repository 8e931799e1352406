# One CPU module.
format_version: 1
extends: common
target: ggml-cpu

cmake:
  GGML_CPU: ON
  GGML_CPU_ALL_VARIANTS: OFF
  GGML_CPU_REPACK: ON
  GGML_LLAMAFILE: ON

# Each option is ON when the variant needs all of these flags, and OFF otherwise. None is left to
# upstream, whose defaults change with GGML_NATIVE, SOURCE_DATE_EPOCH and cross compiling.
instruction_options:
  GGML_SSE42: [sse4_2]
  GGML_AVX: [avx]
  GGML_F16C: [f16c]
  GGML_FMA: [fma]
  GGML_AVX2: [avx2]
  GGML_BMI2: [bmi2]
  GGML_AVX_VNNI: [avx_vnni]
  GGML_AVX512: [avx512f, avx512cd, avx512vl, avx512dq, avx512bw]
  GGML_AVX512_VNNI: [avx512_vnni]
  GGML_AVX512_VBMI: [avx512vbmi]
  GGML_AVX512_BF16: [avx512_bf16]
  GGML_AMX_TILE: [amx_tile]
  GGML_AMX_INT8: [amx_int8]
  GGML_AMX_BF16: [amx_bf16]
