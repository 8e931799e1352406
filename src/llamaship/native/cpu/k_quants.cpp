// Our kernel for the product of a batch with weights in blocks of 256, for CPUs that have AVX2 and no more.
// Activations are rounded as upstream rounds them, and each block's sum is exact.
//
// Upstream's kernels multiply twice for every 32 products, the second time by the scale. Here each lane of a
// vector is one row of weights, so that neighbours share a scale, and are first summed in 16 bits.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "k_quant_weights.hpp"

namespace {

using namespace k_quants;

constexpr int VECTORS = 2;
constexpr int ROWS = VECTORS * LANES;
constexpr int TOKENS = 4;
// So many blocks of a tile's rows are laid out at a time.
constexpr int DEPTH = 4;
// For each matrix, on average. With fewer, upstream's kernels are about as fast.
constexpr int LEAST_TOKENS = 3;

// So many steps can be summed in 16 bits, with weights below 16, 32, 64 or 128.
template <typename Block>
constexpr int RUN = 8;
template <>
constexpr int RUN<block_q5_K> = 4;
template <>
constexpr int RUN<block_q6_K> = 2;
template <>
constexpr int RUN<block_iq4_xs> = 1;

// Those of IQ4_XS take a whole signed byte, and have no offset.
template <typename Block>
constexpr bool IS_SIGNED = RUN<Block> == 1;

// Upstream's function for this takes one value at a time, which would be a tenth of all the work.
void round_activations(const float *values, block_q8_K &block) {
    // Without their signs, floats are in the order of their bits.
    int32_t bits[QK_K];
    memcpy(bits, values, sizeof bits);
    int32_t largest_bits = 0;
    for (const int32_t value : bits) largest_bits = std::max(largest_bits, value & INT32_MAX);
    float largest = 0;
    memcpy(&largest, &largest_bits, sizeof largest);
    const float factor = largest_bits ? 127 / largest : 0;
    block.d = largest_bits ? 1 / factor : 0;
    // Beside this number, the nearest integer is left in a float's last bits.
    const float rounder = 0x1.8p23F;
    for (int i = 0; i < QK_K; i += LANES) {
        const Floats rounded = _mm256_loadu_ps(values + i) * factor + rounder;
        memcpy(bits + i, &rounded, sizeof rounded);
    }
    for (int i = 0; i < QK_K; i++) block.qs[i] = static_cast<int8_t>(bits[i]);
    for (int i = 0; i < QK_K / 16; i++) {
        block.bsums[i] = static_cast<int16_t>(std::accumulate(block.qs + 16 * i, block.qs + 16 * i + 16, 0));
    }
}

// One row of activations, and the row of the product that it gives.
struct Token {
    const block_q8_K *input;
    float *output;
};

__m256i in_each_lane(const void *four_bytes) {
    int32_t value = 0;
    memcpy(&value, four_bytes, sizeof value);
    return _mm256_set1_epi32(value);
}

template <typename Block>
Shorts products(Bits weights, __m256i activations) {
    const auto bytes = __m256i(weights);
    if (!IS_SIGNED<Block>) return Shorts(_mm256_maddubs_epi16(bytes, activations));
    return Shorts(_mm256_maddubs_epi16(_mm256_abs_epi8(bytes), _mm256_sign_epi8(activations, bytes)));
}

Floats offset_of(const Weights &weights, const block_q8_K &activations) {
    Integers sum = {};
    for (ptrdiff_t group = 0; group < GROUPS; group++) {
        const __m256i both_halves = in_each_lane(activations.bsums + 2 * group);
        sum += Integers(_mm256_madd_epi16(__m256i(weights.offsets[group]), both_halves));
    }
    return __builtin_convertvector(sum, Floats) * weights.offset_factor;
}

template <int COUNT, typename Block>
[[gnu::always_inline]] inline void add_products(const Weights (&weights)[VECTORS], const Token *tokens, int64_t block,
                                                Integers (&scaled)[COUNT][VECTORS]) {
    // More at once would not fit the registers.
    constexpr int AT_ONCE = IS_SIGNED<Block> ? STEPS : RUN<Block>;
#pragma GCC unroll 1
    for (ptrdiff_t first = 0; first < ptrdiff_t{GROUPS} * STEPS; first += AT_ONCE) {
        Shorts sums[COUNT][VECTORS] = {};
#pragma GCC unroll 8
        for (int step = 0; step < AT_ONCE; step++) {
            for (int token = 0; token < COUNT; token++) {
                const __m256i activations = in_each_lane(tokens[token].input[block].qs + 4 * (first + step));
                for (int vector = 0; vector < VECTORS; vector++) {
                    Shorts &sum = sums[token][vector];
                    sum += products<Block>(weights[vector].steps[first + step], activations);
                    keep_order(sum);
                    if ((step + 1) % RUN<Block> != 0) continue;
                    const auto scale = __m256i(weights[vector].scales[(first + step) / 4]);
                    scaled[token][vector] += Integers(_mm256_madd_epi16(__m256i(sum), scale));
                    if (IS_SIGNED<Block>) keep_order(scaled[token][vector]);
                    sum = Shorts{};
                }
            }
        }
    }
}

template <int COUNT, typename Block>
void add_block(const Weights (&weights)[VECTORS], const Token *tokens, int64_t block,
               Floats (&totals)[COUNT][VECTORS]) {
    Integers scaled[COUNT][VECTORS] = {};
    add_products<COUNT, Block>(weights, tokens, block, scaled);
    for (int token = 0; token < COUNT; token++) {
        const block_q8_K &activations = tokens[token].input[block];
        for (int vector = 0; vector < VECTORS; vector++) {
            Floats sum = __builtin_convertvector(scaled[token][vector], Floats) * weights[vector].factor;
            if (!IS_SIGNED<Block>) sum -= offset_of(weights[vector], activations);
            totals[token][vector] += sum * activations.d;
        }
    }
}

// A part of a tile's rows, laid out.
template <typename Block>
struct Tile {
    Weights weights[DEPTH][VECTORS];
    int64_t row;
    int64_t start;
    int64_t depth;
};

template <int COUNT, typename Block>
void multiply_tile(const Tile<Block> &tile, const Token *tokens, const Token *end) {
    for (; end - tokens >= COUNT; tokens += COUNT) {
        Floats totals[COUNT][VECTORS] = {};
        for (int64_t i = 0; i < tile.depth; i++)
            add_block<COUNT, Block>(tile.weights[i], tokens, tile.start + i, totals);
        for (int token = 0; token < COUNT; token++) {
            float *output = tokens[token].output + tile.row;
            for (const Floats &total : totals[token]) {
                _mm256_storeu_ps(output, tile.start ? _mm256_loadu_ps(output) + total : total);
                output += LANES;
            }
        }
    }
    if constexpr (COUNT > 1) multiply_tile<COUNT / 2>(tile, tokens, end);
}

// Of a tile's rows, the first of which is `row` of its matrix, with that matrix's tokens.
template <typename Block>
void multiply_rows(const Block *own_rows, const Block *next_rows, int64_t blocks, int64_t row, const Token *tokens,
                   const Token *end) {
    Tile<Block> tile;
    tile.row = row;
    for (tile.start = 0; tile.start < blocks; tile.start += DEPTH) {
        tile.depth = std::min<int64_t>(DEPTH, blocks - tile.start);
        for (int vector = 0; vector < VECTORS; vector++) {
            const Block *first = own_rows + vector * LANES * blocks + tile.start;
            for (int64_t i = 0; i < tile.depth; i++) {
                prefetch(next_rows, LANES);
                lay_out(first[i], EightRows{blocks * sizeof(Block)}, tile.weights[i][vector]);
            }
        }
        multiply_tile<TOKENS>(tile, tokens, end);
    }
}

// What the threads share. A model without experts has one matrix.
struct Work {
    explicit Work(const ggml_tensor *product)
        : matrices(product->src[0]->ne[2]),
          outputs(ggml_nrows(product)),
          all_blocks(ggml_nelements(product->src[1]) / QK_K) {}

    size_t bytes() const {
        return outputs * sizeof(Token) + (matrices + 2) * sizeof(int64_t) + all_blocks * sizeof(block_q8_K);
    }

    void place_in(void *memory) {
        tokens = static_cast<Token *>(memory);
        starts = reinterpret_cast<int64_t *>(tokens + outputs);
        activations = reinterpret_cast<block_q8_K *>(starts + matrices + 2);
    }

    int64_t matrices;
    int64_t outputs;
    int64_t all_blocks;
    // Sorted by matrix. Those of one lie from its start to the next one's.
    Token *tokens = nullptr;
    int64_t *starts = nullptr;
    block_q8_K *activations = nullptr;
};

// It is -1 where an expert is left out.
int64_t matrix_of(const ggml_tensor *product, int64_t output) {
    const ggml_tensor *experts = product->src[2];
    if (!experts) return 0;
    const size_t offset = output % product->ne[1] * experts->nb[0] + output / product->ne[1] * experts->nb[1];
    return *reinterpret_cast<const int32_t *>(static_cast<const char *>(experts->data) + offset);
}

void sort_tokens(const ggml_tensor *product, const Work &work) {
    const ggml_tensor *batch = product->src[1];
    std::fill_n(work.starts, work.matrices + 2, 0);
    for (int64_t i = 0; i < work.outputs; i++) {
        const int64_t matrix = matrix_of(product, i);
        GGML_ASSERT(matrix >= -1 && matrix < work.matrices);
        if (matrix >= 0) work.starts[matrix + 2]++;
    }
    std::partial_sum(work.starts, work.starts + work.matrices + 2, work.starts);
    for (int64_t i = 0; i < work.outputs; i++) {
        float *output = static_cast<float *>(product->data) + i * product->ne[0];
        // A token's experts may all have the same input.
        const int64_t input = i / product->ne[1] * batch->ne[1] + i % product->ne[1] % batch->ne[1];
        const int64_t matrix = matrix_of(product, i);
        if (matrix < 0) {
            std::fill_n(output, product->ne[0], 0.0F);
        } else {
            work.tokens[work.starts[matrix + 1]++] = {work.activations + input * (batch->ne[0] / QK_K), output};
        }
    }
}

template <typename Block>
class Kernel : public ggml::cpu::tensor_traits {
    bool work_size(int, const ggml_tensor *product, size_t &size) override {
        size = Work(product).bytes();
        return true;
    }

    bool compute_forward(ggml_compute_params *thread, ggml_tensor *product) override {
        Work work(product);
        work.place_in(thread->wdata);
        const auto *batch = static_cast<const float *>(product->src[1]->data);
        const int64_t last = work.all_blocks * (thread->ith + 1) / thread->nth;
        for (int64_t i = work.all_blocks * thread->ith / thread->nth; i < last; i++) {
            round_activations(batch + i * QK_K, work.activations[i]);
        }
        if (thread->ith == 0) {
            sort_tokens(product, work);
            // Each thread starts at its own number, and then takes whichever rows are next.
            ggml_threadpool_chunk_set(thread->threadpool, thread->nth);
        }
        ggml_barrier(thread->threadpool);

        const int64_t rows = product->ne[0];
        const int64_t blocks = product->src[0]->ne[0] / QK_K;
        const int64_t tiles = work.matrices * rows / ROWS;
        const auto *weights = static_cast<const Block *>(product->src[0]->data);
        for (int64_t tile = thread->ith, next = 0; tile < tiles; tile = next) {
            next = ggml_threadpool_chunk_add(thread->threadpool, 1);
            const int64_t matrix = tile * ROWS / rows;
            const Token *first = work.tokens + work.starts[matrix];
            const Token *end = work.tokens + work.starts[matrix + 1];
            if (first == end) continue;
            const Block *next_rows = weights + std::min(next, tiles - 1) * ROWS * blocks;
            multiply_rows(weights + tile * ROWS * blocks, next_rows, blocks, tile * ROWS % rows, first, end);
        }
        return true;
    }
};

template <typename Block>
ggml::cpu::tensor_traits *kernel() {
    // It is never freed, since a thread may still compute while the process ends.
    static auto *const only = new Kernel<Block>;
    return only;
}

}  // namespace

ggml::cpu::tensor_traits *ship_k_quant_kernel(const ggml_tensor *product) {
    const ggml_tensor *weights = product->src[0];
    if (product->op == GGML_OP_MUL_MAT && ggml_n_dims(weights) > 2) return nullptr;
    if (product->ne[0] % ROWS != 0 || ggml_nrows(product) < LEAST_TOKENS * weights->ne[2]) return nullptr;
    if (weights->type == GGML_TYPE_Q4_K) return kernel<block_q4_K>();
    if (weights->type == GGML_TYPE_Q5_K) return kernel<block_q5_K>();
    if (weights->type == GGML_TYPE_Q6_K) return kernel<block_q6_K>();
    if (weights->type == GGML_TYPE_IQ4_XS) return kernel<block_iq4_xs>();
    return nullptr;
}
