// Our kernel for the product of a batch with weights in blocks of 32, which upstream's tiled kernel leaves
// out. Activations are rounded as upstream rounds them, and each block's sum is exact.
//
// Upstream spends a conversion and a multiplication of floats on every 32 products. Here each lane of a
// vector is one row of weights, so that they are spent on 256 or 512.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels.hpp"
#define GGML_COMMON_IMPL_CPP
#include "repack.h"

namespace {

// What differs between CPUs: the width of a vector, and the instruction that multiplies and adds.
#ifdef __AVX512BW__
constexpr int LANES = 16;
using Register = __m512i;
#define INSTRUCTION(name) _mm512_##name
#else
constexpr int LANES = 8;
using Register = __m256i;
#define INSTRUCTION(name) _mm256_##name
#endif
using Integers = int32_t __attribute__((vector_size(4 * LANES)));
using Floats = float __attribute__((vector_size(4 * LANES)));
using Shorts = int16_t __attribute__((vector_size(4 * LANES)));

#if defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512BW__))
// VNNI takes one side unsigned, so weights are raised, and each sum starts that much lower.
template <typename Block>
struct Way {
    using Value = int8_t;
    static constexpr int RAISED_BY = 128;
    static int32_t start(int32_t sum) { return sum; }
    static Integers add_products(Integers sums, Integers weights, Integers activations) {
        return Integers(INSTRUCTION(dpbusd_epi32)(Register(sums), Register(weights), Register(activations)));
    }
    static Integers finish(Integers sums) { return sums; }
};
#else
// Values of 16 bits take fewer instructions than the correction of signs that 8 bits would need.
template <typename Block>
struct Way {
    using Value = int16_t;
    static constexpr int RAISED_BY = 0;
    static int32_t start(int32_t sum) { return sum; }
    static Integers add_products(Integers sums, Integers weights, Integers activations) {
        return sums + Integers(INSTRUCTION(madd_epi16)(Register(weights), Register(activations)));
    }
    static Integers finish(Integers sums) { return sums; }
};

// These weights are so small that each half of a lane can hold a sum of its own.
template <>
struct Way<block_q4_0x8> {
    using Value = int8_t;
    static constexpr int RAISED_BY = 8;
    static int32_t start(int32_t sum) { return sum & 0xffff; }
    static Integers add_products(Integers sums, Integers weights, Integers activations) {
        return Integers(Shorts(sums) + Shorts(INSTRUCTION(maddubs_epi16)(Register(weights), Register(activations))));
    }
    static Integers finish(Integers sums) {
        return Integers(INSTRUCTION(madd_epi16)(Register(sums), INSTRUCTION(set1_epi16)(1)));
    }
};
#endif

constexpr int BLOCK = 32;
// A lane holds 32 bits of neighbours in a row, so a block takes so many steps.
template <typename Block>
constexpr int STEPS = BLOCK * sizeof(typename Way<Block>::Value) / 4;
// The sums of a tile of so many rows and tokens take 8 registers.
constexpr int VECTORS = 2;
constexpr int ROWS = VECTORS * LANES;
constexpr int TOKENS = 4;
// So many blocks of a tile's rows are laid out at a time, and stay in the first cache.
constexpr int DEPTH = 16;
// With fewer tokens, upstream's kernels are about as fast.
constexpr int LEAST_TOKENS = 8;

// One block of each of a tile's tokens.
template <typename Block>
struct Activations {
    int32_t steps[TOKENS][STEPS<Block>];
    int32_t first_sums[TOKENS];
    float scales[TOKENS];
};

// One block of each of a tile's rows.
template <typename Block>
struct Weights {
    Integers steps[STEPS<Block>][VECTORS];
    Floats scales[VECTORS];
};

// One block of one row, as 32 signed bytes.
struct Unpacked {
    __m256i values;
    float scale;
};

// Upstream interleaves the blocks of eight rows when it repacks a type.
template <typename Block>
constexpr int ROWS_IN = sizeof(Block) > sizeof(block_q8_0) ? 8 : 1;

__m256i nibbles_of(__m128i bytes) { return _mm256_set_m128i(_mm_srli_epi16(bytes, 4), bytes) & _mm256_set1_epi8(15); }

Unpacked unpack(const block_q8_0 &block, int) {
    return {_mm256_loadu_si256(reinterpret_cast<const __m256i *>(block.qs)), _cvtsh_ss(block.d)};
}

Unpacked unpack(const block_q5_0 &block, int) {
    const __m256i low_bits = nibbles_of(_mm_loadu_si128(reinterpret_cast<const __m128i *>(block.qs)));
    int32_t fifth_bits = 0;
    memcpy(&fifth_bits, block.qh, sizeof fifth_bits);
    const int64_t each_byte = 0x0101010101010101;
    const __m256i own_byte = _mm256_set_epi64x(3 * each_byte, 2 * each_byte, each_byte, 0);
    const __m256i own_bit = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201));
    const __m256i fifth = _mm256_shuffle_epi8(_mm256_set1_epi32(fifth_bits), own_byte) & own_bit;
    // A value is its five bits less 16.
    const __m256i is_negative = _mm256_cmpeq_epi8(fifth, _mm256_setzero_si256());
    return {low_bits | (is_negative & _mm256_set1_epi8(-16)), _cvtsh_ss(block.d)};
}

// The eight rows take turns with 8 bytes each, and each nibble stands for one of the table's 16 values.
__m256i looked_up(const void *interleaved, int row, const int8_t *table) {
    int64_t halves[2];
    memcpy(&halves[0], static_cast<const char *>(interleaved) + 8 * row, 8);
    memcpy(&halves[1], static_cast<const char *>(interleaved) + 8 * row + 64, 8);
    const __m256i values = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i *>(table)));
    return _mm256_shuffle_epi8(values, nibbles_of(_mm_set_epi64x(halves[1], halves[0])));
}

Unpacked unpack(const block_q4_0x8 &block, int row) {
    static const int8_t signed_nibbles[] = {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
    return {looked_up(block.qs, row, signed_nibbles), _cvtsh_ss(block.d[row])};
}

Unpacked unpack(const block_iq4_nlx8 &block, int row) {
    return {looked_up(block.qs, row, kvalues_iq4nl), _cvtsh_ss(block.d[row])};
}

Unpacked unpack(const block_mxfp4x8 &block, int row) {
    return {looked_up(block.qs, row, kvalues_mxfp4), GGML_E8M0_TO_FP32_HALF(block.e[row])};
}

// Eight steps of a block: all of it as bytes, or one half as 16-bit values.
template <typename Block>
__m256i as_values(__m256i bytes, int half) {
    if (STEPS<Block> == 8) return _mm256_add_epi8(bytes, _mm256_set1_epi8(static_cast<char>(Way<Block>::RAISED_BY)));
    return _mm256_cvtepi8_epi16(half ? _mm256_extracti128_si256(bytes, 1) : _mm256_castsi256_si128(bytes));
}

// `first` is the block of the tile's first row. Rows are taken eight at a time.
template <typename Block>
void lay_out(const Block *first, int64_t blocks_in_row, Weights<Block> &weights) {
    for (int row = 0; row < ROWS; row += 8) {
        __m256i bytes[8];
        float scales[8];
        for (int i = 0; i < 8; i++) {
            const Unpacked block = unpack(first[(row + i) / ROWS_IN<Block> * blocks_in_row], i);
            bytes[i] = block.values;
            scales[i] = block.scale;
        }
        memcpy(reinterpret_cast<float *>(weights.scales) + row, scales, sizeof scales);
        for (int half = 0; half < STEPS<Block> / 8; half++) {
            __m256i lines[8];
            for (int i = 0; i < 8; i++) lines[i] = as_values<Block>(bytes[i], half);
            transpose(lines);
            for (int i = 0; i < 8; i++) reinterpret_cast<__m256i *>(weights.steps[8 * half + i])[row / 8] = lines[i];
        }
    }
}

// A tile's place for a token past the batch's end holds zeros.
template <typename Block>
void round_activations(const ggml_tensor *batch, int64_t token, Activations<Block> *tile) {
    const ggml_from_float_t round = ggml_get_type_traits_cpu(GGML_TYPE_Q8_0)->from_float;
    const int64_t blocks = batch->ne[0] / BLOCK;
    const int64_t place = token % TOKENS;
    for (int64_t start = 0; start < blocks; start += DEPTH) {
        const int64_t depth = std::min<int64_t>(DEPTH, blocks - start);
        block_q8_0 rounded[DEPTH] = {};
        if (token < batch->ne[1]) {
            round(static_cast<const float *>(batch->data) + token * batch->ne[0] + start * BLOCK, rounded,
                  depth * BLOCK);
        }
        for (int64_t i = 0; i < depth; i++) {
            typename Way<Block>::Value values[BLOCK];
            std::copy_n(rounded[i].qs, BLOCK, values);
            memcpy(tile[start + i].steps[place], values, sizeof values);
            tile[start + i].first_sums[place] =
                Way<Block>::start(-Way<Block>::RAISED_BY * std::accumulate(values, values + BLOCK, 0));
            tile[start + i].scales[place] = _cvtsh_ss(rounded[i].d);
        }
    }
}

using Totals = Floats[TOKENS][VECTORS];

template <typename Block>
void add_block(const Weights<Block> &weights, const Activations<Block> &activations, Totals &totals) {
    Integers sums[TOKENS][VECTORS] = {};
    for (int token = 0; token < TOKENS && Way<Block>::RAISED_BY; token++) {
        for (Integers &sum : sums[token]) sum += activations.first_sums[token];
    }
#pragma GCC unroll 16
    for (int step = 0; step < STEPS<Block>; step++) {
        for (int token = 0; token < TOKENS; token++) {
            const Integers neighbours = Integers{} + activations.steps[token][step];
            for (int vector = 0; vector < VECTORS; vector++) {
                sums[token][vector] =
                    Way<Block>::add_products(sums[token][vector], weights.steps[step][vector], neighbours);
                keep_order(sums[token][vector]);
            }
        }
    }
    for (int token = 0; token < TOKENS; token++) {
        for (int vector = 0; vector < VECTORS; vector++) {
            const Floats scales = weights.scales[vector] * activations.scales[token];
            const Floats sum = __builtin_convertvector(Way<Block>::finish(sums[token][vector]), Floats);
            totals[token][vector] = INSTRUCTION(fmadd_ps)(sum, scales, totals[token][vector]);
        }
    }
}

// Of ROWS rows of weights with the whole batch.
template <typename Block>
void multiply_rows(ggml_tensor *product, int64_t row, int64_t next_row, const Activations<Block> *activations) {
    const int64_t blocks = product->src[0]->ne[0] / BLOCK;
    const auto *matrix = static_cast<const Block *>(product->src[0]->data);
    const Block *own_rows = matrix + row / ROWS_IN<Block> * blocks;
    const Block *next_rows = matrix + next_row / ROWS_IN<Block> * blocks;
    Weights<Block> weights[DEPTH];
    for (int64_t start = 0; start < blocks; start += DEPTH) {
        const int64_t depth = std::min<int64_t>(DEPTH, blocks - start);
        for (int64_t i = 0; i < depth; i++) {
            prefetch(next_rows, ROWS / ROWS_IN<Block>);
            lay_out(own_rows + start + i, blocks, weights[i]);
        }
        for (int64_t first = 0; first < product->ne[1]; first += TOKENS) {
            const Activations<Block> *tile = activations + first / TOKENS * blocks + start;
            Totals totals = {};
            for (int64_t i = 0; i < depth; i++) add_block(weights[i], tile[i], totals);
            for (int token = 0; token < TOKENS && first + token < product->ne[1]; token++) {
                float *output = static_cast<float *>(product->data) + (first + token) * product->ne[0] + row;
                for (const Floats &total : totals[token]) {
                    INSTRUCTION(storeu_ps)(output, start ? INSTRUCTION(loadu_ps)(output) + total : total);
                    output += LANES;
                }
            }
        }
    }
}

int64_t tiles_of_tokens(const ggml_tensor *product) { return (product->ne[1] + TOKENS - 1) / TOKENS; }

template <typename Block>
class Kernel : public ggml::cpu::tensor_traits {
    bool work_size(int, const ggml_tensor *product, size_t &size) override {
        size = tiles_of_tokens(product) * (product->src[0]->ne[0] / BLOCK) * sizeof(Activations<Block>);
        return true;
    }

    bool compute_forward(ggml_compute_params *thread, ggml_tensor *product) override {
        // Upstream's kernel needs less room than ours has asked for.
        if (thread->use_ref) return false;
        auto *activations = static_cast<Activations<Block> *>(thread->wdata);
        const int64_t blocks = product->src[0]->ne[0] / BLOCK;
        for (int64_t tile = thread->ith; tile < tiles_of_tokens(product); tile += thread->nth) {
            for (int token = 0; token < TOKENS; token++) {
                round_activations(product->src[1], tile * TOKENS + token, activations + tile * blocks);
            }
        }
        // Each thread starts at its own number, and then takes whichever rows are next.
        if (thread->ith == 0) ggml_threadpool_chunk_set(thread->threadpool, thread->nth);
        ggml_barrier(thread->threadpool);
        const int64_t tiles = product->ne[0] / ROWS;
        for (int64_t tile = thread->ith, next = 0; tile < tiles; tile = next) {
            next = ggml_threadpool_chunk_add(thread->threadpool, 1);
            multiply_rows(product, tile * ROWS, std::min(next, tiles - 1) * ROWS, activations);
        }
        return true;
    }
};

bool is_plain_product(const ggml_tensor *node) {
    if (node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID) return false;
    // They ask for another precision, or another way.
    const bool has_options =
        std::any_of(std::begin(node->op_params), std::end(node->op_params), [](int32_t option) { return option; });
    const bool is_dense = ggml_is_contiguous(node->src[0]) && ggml_is_contiguous(node->src[1]);
    return !has_options && is_dense && node->src[1]->type == GGML_TYPE_F32;
}

bool suits(const ggml_tensor *product) {
    const bool of_matrices = ggml_n_dims(product->src[0]) == 2 && ggml_n_dims(product->src[1]) == 2;
    return product->op == GGML_OP_MUL_MAT && of_matrices && product->ne[1] >= LEAST_TOKENS &&
           product->ne[0] % ROWS == 0;
}

// It holds no weights of its own, so no model takes more memory.
class Kernels : public ggml::cpu::extra_buffer_type {
    bool supports_op(ggml_backend_dev_t, const ggml_tensor *) override { return false; }

    ggml::cpu::tensor_traits *get_tensor_traits(const ggml_tensor *node) override {
        if (!is_plain_product(node)) return nullptr;
        const ggml_tensor *weights = node->src[0];
        const bool is_as_stored = !weights->buffer || ggml_backend_buffer_is_host(weights->buffer);
#ifdef SHIP_K_QUANTS
        if (is_as_stored && ggml_blck_size(weights->type) == QK_K) return ship_k_quant_kernel(node);
#endif
        if (!suits(node)) return nullptr;
        if (is_as_stored) {
            if (weights->type == GGML_TYPE_Q8_0) return &q8_0;
            if (weights->type == GGML_TYPE_Q5_0) return &q5_0;
        } else if (is_repacked(weights)) {
            if (weights->type == GGML_TYPE_Q4_0) return &q4_0;
            if (weights->type == GGML_TYPE_IQ4_NL) return &iq4_nl;
            if (weights->type == GGML_TYPE_MXFP4) return &mxfp4;
        }
        return nullptr;
    }

    static bool is_repacked(const ggml_tensor *weights) {
        return weights->extra && weights->buffer->buft == ggml_backend_cpu_repack_buffer_type();
    }

    Kernel<block_q8_0> q8_0;
    Kernel<block_q5_0> q5_0;
    Kernel<block_q4_0x8> q4_0;
    Kernel<block_iq4_nlx8> iq4_nl;
    Kernel<block_mxfp4x8> mxfp4;
};

}  // namespace

// Upstream's traits.cpp calls this in place of ggml_backend_cpu_get_extra_buffer_types.
std::vector<ggml_backend_buffer_type_t> &ship_backend_cpu_get_extra_buffer_types();
std::vector<ggml_backend_buffer_type_t> &ship_backend_cpu_get_extra_buffer_types() {
    static ggml_backend_buffer_type ours = {{}, nullptr, new Kernels};
    // It is never freed, since a thread may still compute while the process ends.
    static auto *const all = [] {
        auto *types = new std::vector(ggml_backend_cpu_get_extra_buffer_types());
        types->insert(types->begin(), &ours);
        return types;
    }();
    return *all;
}
