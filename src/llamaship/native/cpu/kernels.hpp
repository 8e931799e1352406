// What our two kernels for batches share.
#pragma once

#include <immintrin.h>

#include "ggml-cpu.h"
#include "traits.h"

// The kernel of k_quants.cpp for this product, if it has one.
ggml::cpu::tensor_traits *ship_k_quant_kernel(const ggml_tensor *product);

// Of eight lines with eight values of 32 bits each.
inline void transpose(__m256i (&lines)[8]) {
    __m256i twos[8];
    __m256i fours[8];
    for (int i = 0; i < 8; i += 2) {
        twos[i] = _mm256_unpacklo_epi32(lines[i], lines[i + 1]);
        twos[i + 1] = _mm256_unpackhi_epi32(lines[i], lines[i + 1]);
    }
    for (int i = 0; i < 8; i += 2) {
        const int first = i / 4 * 4 + i % 4 / 2;
        fours[i] = _mm256_unpacklo_epi64(twos[first], twos[first + 2]);
        fours[i + 1] = _mm256_unpackhi_epi64(twos[first], twos[first + 2]);
    }
    for (int i = 0; i < 4; i++) {
        lines[i] = _mm256_permute2x128_si256(fours[i], fours[i + 4], 0x20);
        lines[i + 4] = _mm256_permute2x128_si256(fours[i], fours[i + 4], 0x31);
    }
}

// A tile reads more rows at once than the CPU follows by itself, so the next one is fetched bit by bit.
template <typename Block>
void prefetch(const Block *&ahead, int blocks) {
    const char *start = reinterpret_cast<const char *>(ahead);
    for (size_t offset = 0; offset < blocks * sizeof(Block); offset += 64) _mm_prefetch(start + offset, _MM_HINT_T1);
    ahead += blocks;
}

// The compiler would otherwise reorder an unrolled sum, whose terms then no longer fit the registers.
template <typename Vector>
void keep_order(Vector &sum) {
    asm("" : "+v"(sum));
}
