"""Faults to plant in the avx2 module or in the core. They are written for the default pin."""

from typing import NamedTuple


class Fault(NamedTuple):
    """Replaces the first `old` that follows `after` in a file of llama.cpp, or of ours."""

    name: str
    what: str
    file: str
    after: str
    old: str
    new: str

    @property
    def is_ours(self):
        return self.file.startswith("cpu/")

    @property
    def in_core(self):
        return self.file.startswith(("src/", "tools/"))


# llama.cpp as llama-cpp-python 0.3.36 vendors it.
OTHER_COMMIT = {
    "format_version": 1,
    "commit": "0c1e57098bba43ac29e6e3b677cdceebdd22334f",
    "tree": "b2da53584951ec8aa40680229509a6646a637560",
    "sdist": {
        "name": "llama-cpp-python",
        "version": "0.3.36",
        "sha256": "832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e",
        "path": "vendor/llama.cpp",
    },
}

CPU = "ggml/src/ggml-cpu/"


def dot(name, what, kernel, old, new):
    return Fault(name, what, CPU + "arch/x86/quants.c", f"void ggml_vec_dot_{kernel}(", old, new)


# fmt: off
FAULTS = [
    dot("q4_K-subtract", "one wrong instruction in the Q4_K dot product",
        "q4_K_q8_K", "_mm256_add_epi32(p16l", "_mm256_sub_epi32(p16l"),
    dot("q6_K-scale", "Q6_K's scale 2% too large",
        "q6_K_q8_K", "*s = ", "*s = 1.02f * "),
    dot("iq3_s-scale", "IQ3_S's scale 2% too small",
        "iq3_s_q8_K", "*s = ", "*s = 0.98f * "),
    dot("q3_K-lane", "one of eight lanes dropped from Q3_K's sum",
        "q3_K_q8_K", "(acc);", "(_mm256_blend_ps(acc, _mm256_setzero_ps(), 1));"),
    dot("q8_0-value", "one input in 256 dropped for Q8_0",
        "q8_0_q8_0", "const __m256 q =",
        "if (ib % 8 == 3) qy = _mm256_insert_epi8(qy, 0, 5); const __m256 q ="),
    dot("q5_1-minimum", "Q5_1 loses its minimums",
        "q5_1_q8_1", " + summs;", ";"),
    dot("iq1_s-delta", "IQ1_S's delta has the wrong sign",
        "iq1_s_q8_K", "+ IQ1S_DELTA", "- IQ1S_DELTA"),
    dot("q2_K-blocks", "Q2_K keeps only the last block of a long row",
        "q2_K_q8_K", "const float dmin", "acc = _mm256_setzero_ps(); const float dmin"),
    dot("mxfp4-tail", "MXFP4 skips an odd last block",
        "mxfp4_q8_0", "for (; ib < nb;", "for (; ib < 0;"),
    dot("tq2_0-nan", "TQ2_0 gives NaN",
        "tq2_0_q8_K", "*s = ", "*s = NAN + "),
    dot("iq2_s-hang", "IQ2_S never returns",
        "iq2_s_q8_K", "*s = ", "for (volatile int spin = 1; spin;) {} *s = "),
    dot("iq4_xs-crash", "an illegal instruction in IQ4_XS",
        "iq4_xs_q8_K", "*s = ", "__builtin_trap(); *s = "),
    Fault("activation-floor", "activations are rounded down, not to nearest",
          CPU + "arch/x86/quants.c", "void quantize_row_q8_0(", "v0, _MM_ROUND_NEAREST",
          "v0, _MM_FROUND_FLOOR"),
    Fault("q4_0-batched", "repacked Q4_0 is wrong, in batches only",
          CPU + "arch/x86/repack.cpp", "void ggml_gemm_q4_0_8x8_q8_0(", "-2, -3", "-3, -2"),
    Fault("q2_K-batched", "Q2_K adds its minimums, in batches only",
          CPU + "tiled/tiled.cpp", "tiled_unpack_src0(const block_q2_K *",
          "(int32_t) (x.scales[s] >> 4)", "-(int32_t) (x.scales[s] >> 4)"),
    Fault("tiled-scale", "the tiled kernel, from 8 tokens, is 2% off",
          CPU + "tiled/tiled-kernel.cpp", "__m256 res_vec =", "(d0)", "(d0 * 1.02f)"),
    Fault("own-fifth-bit", "our kernel takes Q5_0's last fifth bits from the wrong byte",
          "cpu/batches.cpp", "const __m256i own_byte", "3 * each_byte", "2 * each_byte"),
    Fault("own-last-token", "our kernel drops a batch's last token",
          "cpu/batches.cpp", "void round_activations(", "token < batch", "token + 1 < batch"),
    Fault("own-depth", "our kernel forgets all but the last 512 values of a row",
          "cpu/batches.cpp", "void multiply_rows(", "start ? ", "false ? "),
    Fault("own-repacked", "our kernel gives each repacked Q4_0 row the first one's scale",
          "cpu/batches.cpp", "signed_nibbles), ", "block.d[row]", "block.d[0]"),
    Fault("own-sixth-bit", "our kernel drops a bit of Q6_K's weights",
          "cpu/k_quant_weights.hpp", "rows.read(block.qh + 32", "each_byte(3)", "each_byte(1)"),
    Fault("own-offsets", "our kernel gives Q4_K's later groups a wrong offset",
          "cpu/k_quant_weights.hpp", "const Bits offsets[]", "head[2] >> 2", "head[1] >> 2"),
    Fault("own-iq4-scale", "our kernel takes IQ4_XS's scales one too high",
          "cpu/k_quant_weights.hpp", "const Bits scale = ((head[1]", "- 32", "- 31"),
    Fault("own-expert-input", "our kernel gives a token's experts the first one's input",
          "cpu/k_quants.cpp", "const int64_t input =", "% batch->ne[1]",
          "% (product->src[2] ? 1 : batch->ne[1])"),
    Fault("expert-slot", "small batches write both experts' output to one row",
          CPU + "ggml-cpu.c", "MMID_MATRIX_ROW(cur_a, _i12)", "row_mapping.i1;", "0;"),
    Fault("swiglu-half", "SwiGLU saturates at half precision's limit",
          CPU + "vec.cpp", "void ggml_vec_swiglu_f32(", "_mm256_storeu_ps(y + i, ",
          "[](float * p, __m256 v) { _mm256_storeu_ps(p, _mm256_min_ps(v, "
          "_mm256_set1_ps(65504))); }(y + i, "),
    Fault("flash-split", "flash attention merges its threads' parts wrongly, past 256 tokens",
          CPU + "ops.cpp", "void ggml_flash_attn_ext_reduce_partials(",
          "expf(M_chunk - M_new)", "1.0f"),
    Fault("alibi-odd-heads", "ALiBi's slopes are wrong past the eighth head",
          CPU + "ops.cpp", "void ggml_compute_forward_soft_max_f32(", "max_bias / 2.0f",
          "max_bias"),
    Fault("conformer-tap", "the conformer's convolution loses a tap",
          CPU + "ops.cpp", "void ggml_compute_forward_ssm_conv_f32(", "sumf += ",
          "if (i0) sumf += "),
    Fault("core-rope", "the core's RoPE base is 2% off",
          "src/llama-graph.cpp", "ggml_rope_ext(", "rp.freq_base", "rp.freq_base * 1.02f"),
    Fault("core-alibi", "the core drops ALiBi from flash attention",
          "src/llama-graph.cpp", "cur = ggml_flash_attn_ext(", "hparams.f_max_alibi_bias", "0.0f"),
    Fault("core-shift", "the core turns shifted keys one position too few",
          "src/llama-kv-cache.cpp", "::set_input_k_shift(", "cells.get_shift(i)",
          "cells.get_shift(i) + (cells.get_shift(i) < 0)"),
]
# fmt: on
BY_NAME = {fault.name: fault for fault in FAULTS}
