// Lays out weights in blocks of 256 for k_quants.cpp, in one form whatever their type.
#pragma once

#include <cstring>

#include "kernels.hpp"
#define GGML_COMMON_IMPL_CPP
#include "repack.h"

namespace k_quants {

constexpr int LANES = 8;
using Integers = int32_t __attribute__((vector_size(32)));
using Bits = uint32_t __attribute__((vector_size(32)));
using Shorts = int16_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));

// A step takes four neighbours in each row. A group of 32 weights has at most two scales.
constexpr int GROUPS = 8;
constexpr int STEPS = 8;

// One block of eight rows. A weight is its byte × scale × `factor`, less offset × `offset_factor`.
struct Weights {
    Bits steps[GROUPS * STEPS];
    // That of each half of a group, twice in each lane.
    Bits scales[GROUPS * 2];
    // A lane has those of both halves.
    Bits offsets[GROUPS];
    Floats factor;
    Floats offset_factor;
};

// Reads a field of one block, together with that field in the next seven rows.
struct EightRows {
    size_t row_bytes;

    // Eight steps.
    void read(const void *field, Bits (&steps)[STEPS]) const {
        __m256i lines[LANES];
        for (int i = 0; i < LANES; i++) memcpy(&lines[i], static_cast<const char *>(field) + i * row_bytes, 32);
        transpose(lines);
        for (int i = 0; i < STEPS; i++) steps[i] = Bits(lines[i]);
    }
};

constexpr uint32_t each_byte(uint32_t value) { return value * 0x01010101; }
inline Bits pair(Bits low, Bits high) { return (low & 0xffff) | high << 16; }

inline Floats from_half(Bits low_halves) {
    const auto halves = __m256i(low_halves & 0xffff);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

// Q4_K and Q5_K start with two factors, and then a scale and an offset of six bits for each group.
template <typename Block>
void lay_out_nibbles(const Block &block, EightRows rows, Weights &weights) {
    Bits head[STEPS];
    rows.read(&block, head);
    weights.factor = from_half(head[0]);
    weights.offset_factor = from_half(head[0] >> 16);
    const Bits scales[] = {head[1], (head[3] & each_byte(15)) | (head[1] >> 2 & each_byte(48))};
    const Bits offsets[] = {head[2], (head[3] >> 4 & each_byte(15)) | (head[2] >> 2 & each_byte(48))};
    for (int group = 0; group < GROUPS; group++) {
        const Bits scale = scales[group / 4] >> group % 4 * 8 & 63;
        const Bits offset = offsets[group / 4] >> group % 4 * 8 & 63;
        weights.scales[2 * group] = weights.scales[2 * group + 1] = pair(scale, scale);
        weights.offsets[group] = pair(offset, offset);
    }
    for (int group = 0; group < GROUPS; group += 2) {
        Bits nibbles[STEPS];
        rows.read(block.qs + 16 * group, nibbles);
        for (int step = 0; step < STEPS; step++) {
            weights.steps[group * STEPS + step] = nibbles[step] & each_byte(15);
            weights.steps[(group + 1) * STEPS + step] = nibbles[step] >> 4 & each_byte(15);
        }
    }
}

inline void lay_out(const block_q4_K &block, EightRows rows, Weights &weights) {
    lay_out_nibbles(block, rows, weights);
}

inline void lay_out(const block_q5_K &block, EightRows rows, Weights &weights) {
    lay_out_nibbles(block, rows, weights);
    Bits fifth_bits[STEPS];
    rows.read(block.qh, fifth_bits);
    for (int group = 0; group < GROUPS; group++) {
        for (int step = 0; step < STEPS; step++) {
            weights.steps[group * STEPS + step] |= (fifth_bits[step] >> group & each_byte(1)) << 4;
        }
    }
}

// A weight is its six bits less 32. The block ends with 16 signed scales and the factor.
inline void lay_out(const block_q6_K &block, EightRows rows, Weights &weights) {
    Bits tail[STEPS];
    rows.read(reinterpret_cast<const char *>(&block + 1) - 32, tail);
    weights.factor = weights.offset_factor = from_half(tail[7] >> 16);
    for (int group = 0; group < GROUPS; group++) {
        const Bits two = tail[(group + 7) / 2] >> (group + 7) % 2 * 16;
        const auto first = Bits(Integers(two << 24) >> 24);
        const auto second = Bits(Integers(two << 16) >> 24);
        weights.scales[2 * group] = pair(first, first);
        weights.scales[2 * group + 1] = pair(second, second);
        weights.offsets[group] = pair(first * 32, second * 32);
    }
    for (int half = 0; half < 2; half++) {
        Bits low[2][STEPS];
        Bits high[STEPS];
        rows.read(block.ql + 64 * half, low[0]);
        rows.read(block.ql + 64 * half + 32, low[1]);
        rows.read(block.qh + 32 * half, high);
        for (int i = 0; i < 4; i++) {
            for (int step = 0; step < STEPS; step++) {
                const Bits nibbles = low[i % 2][step] >> i / 2 * 4 & each_byte(15);
                weights.steps[(4 * half + i) * STEPS + step] = nibbles | (high[step] >> 2 * i & each_byte(3)) << 4;
            }
        }
    }
}

// A nibble stands for a signed byte of the table. A scale is its six bits less 32.
inline void lay_out(const block_iq4_xs &block, EightRows rows, Weights &weights) {
    Bits head[STEPS];
    rows.read(&block, head);
    weights.factor = from_half(head[0]);
    for (int group = 0; group < GROUPS; group++) {
        const Bits scale = ((head[1] >> 4 * group & 15) | (head[0] >> (16 + 2 * group) & 3) << 4) - 32;
        weights.scales[2 * group] = weights.scales[2 * group + 1] = pair(scale, scale);
    }
    const auto table = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i *>(kvalues_iq4nl)));
    for (int group = 0; group < GROUPS; group += 2) {
        Bits packed[STEPS];
        rows.read(block.qs + 16 * group, packed);
        for (int i = 0; i < 2; i++) {
            for (int step = 0; step < STEPS; step++) {
                const Bits nibbles = packed[4 * i + step % 4] >> step / 4 * 4 & each_byte(15);
                weights.steps[(group + i) * STEPS + step] = Bits(_mm256_shuffle_epi8(table, __m256i(nibbles)));
            }
        }
    }
}

}  // namespace k_quants
