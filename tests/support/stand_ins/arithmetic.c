/* An emulation of how each GPU backend rounds, for the stand-in module. A card's name picks one.
 * It covers matrix products and flash attention; the other operations are in F32 on every backend.
 * The formats and the order of rounding are read from the pinned kernels: ggml-cuda's cuBLAS calls,
 * mmq, mmvq and fattn; ggml-vulkan's mul_mm, mul_mmq and flash_attn; ggml-metal's mul_mm and fa.
 * Where a backend has several kernels for one product, each batch size gets the coarsest. */
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-backend.h"
#include "ggml-impl.h"

static float exact(float value) { return value; }
static float half(float value) { return _cvtsh_ss(_cvtss_sh(value, 0)); }
/* Vulkan lets a driver convert so, unless it has shaderRoundingModeRTEFloat16. */
static float cut_half(float value) { return _cvtsh_ss(_cvtss_sh(value, _MM_FROUND_TO_ZERO)); }
static float bfloat(float value) { return GGML_BF16_TO_FP32(GGML_FP32_TO_BF16(value)); }
/* A tensor core reads 10 bits of an F32's fraction, and nothing rounds before it does. */
static float tf32(float value) { return fp32_from_bits(fp32_to_bits(value) & 0xffffe000); }

static const struct arithmetic {
    const char *card;
    /* What becomes of both inputs of a product with F32 weights, and with those that become halves. */
    float (*f32_input)(float), (*half_input)(float);
    /* A sum of products of halves is rounded to a half after this many terms; or 0 for never. */
    int terms;
    /* Quantised weights meet activations of 8 bits, and are not turned into halves. */
    bool integer;
} arithmetics[] = {
    {"CUDA tensor cores", tf32, half, 16, true},
    {"CUDA halves", exact, half, 2, false},
    /* CDNA 3 has such a type as TF32, and RDNA 3's matrix cores sum in halves. Earlier cards have neither. */
    {"ROCm matrix cores", tf32, half, 16, true},
    {"ROCm halves", exact, half, 2, true},
    {"Vulkan integers", cut_half, cut_half, 2, true},
    {"Vulkan halves", half, half, 2, false},
    {"Metal", half, half, 0, false},
};

enum { BLOCK = 32, LANES = 8 };

static char *row_at(const struct ggml_tensor *tensor, int64_t i1, int64_t i2, int64_t i3) {
    return (char *)tensor->data + i1 * tensor->nb[1] + i2 * tensor->nb[2] + i3 * tensor->nb[3];
}

static void read_row(const struct ggml_tensor *tensor, const char *row, float *out, float (*round)(float)) {
    if (tensor->type != GGML_TYPE_F32) ggml_get_type_traits(tensor->type)->to_float(row, out, tensor->ne[0]);
    for (int64_t i = 0; i < tensor->ne[0]; i++) {
        out[i] = round(tensor->type == GGML_TYPE_F32 ? *(const float *)(row + i * tensor->nb[0]) : out[i]);
    }
}

/* Returns by how much the block's sum changes when it is stored, beside its scale, as a half. */
static float to_8_bits(float *block) {
    float peak = 0, codes = 0;
    for (int i = 0; i < BLOCK; i++) peak = fmaxf(peak, fabsf(block[i]));
    for (int i = 0; i < BLOCK && peak > 0; i++) {
        const float code = roundf(block[i] * 127 / peak);
        codes += code;
        block[i] = code * half(peak / 127);
    }
    return half(codes * peak / 127) - codes * half(peak / 127);
}

/* These store each weight as a code above the block's least value. */
static bool has_offset(enum ggml_type type) {
    return type == GGML_TYPE_Q4_0 || type == GGML_TYPE_Q4_1 || type == GGML_TYPE_Q5_0 || type == GGML_TYPE_Q5_1 ||
           type == GGML_TYPE_Q2_K || type == GGML_TYPE_Q4_K || type == GGML_TYPE_Q5_K;
}

struct column {
    const char *input;
    float *output;
};

/* One matrix of the weights with some columns of activations. Each lane of a vector has a row. */
static void multiply(const struct arithmetic *how, const struct ggml_tensor *node, const char *matrix,
                     const struct column *columns, int64_t count) {
    const struct ggml_tensor *weights = node->src[0];
    const int64_t length = weights->ne[0], rows = weights->ne[1], blocks = length / BLOCK;
    const bool integer = how->integer && ggml_is_quantized(weights->type) && length % BLOCK == 0;
    const bool halves = !integer && weights->type != GGML_TYPE_F32 && weights->type != GGML_TYPE_BF16;
    float (*round)(float) = halves ? how->half_input : integer ? exact : weights->type == GGML_TYPE_F32 ? how->f32_input : bfloat;
    const bool wide_sum = !halves || ggml_prec_get_acc(node) != GGML_PREC_UNDEFINED;
    const int terms = wide_sum || !how->terms ? length : how->terms;

    float *inputs = malloc(count * length * sizeof(float)), *excess = calloc(count * blocks + 1, sizeof(float));
    float *row = malloc(length * sizeof(float));
    __m256 *lanes = aligned_alloc(32, (length + blocks) * sizeof(__m256)), *least = lanes + length;
    for (int64_t c = 0; c < count; c++) {
        read_row(node->src[1], columns[c].input, inputs + c * length, round);
        for (int64_t b = 0; integer && b < blocks; b++) excess[c * blocks + b] = to_8_bits(inputs + c * length + b * BLOCK);
    }
    for (int64_t first = 0; first < rows; first += LANES) {
        const int used = MIN(LANES, rows - first);
        memset(lanes, 0, (length + blocks) * sizeof(__m256));
        for (int lane = 0; lane < used; lane++) {
            read_row(weights, matrix + (first + lane) * weights->nb[1], row, round);
            for (int64_t i = 0; i < length; i++) lanes[i][lane] = row[i];
        }
        for (int64_t i = 0; integer && has_offset(weights->type) && i < length; i++) least[i / BLOCK] = _mm256_min_ps(least[i / BLOCK], lanes[i]);
        for (int64_t c = 0; c < count; c++) {
            __m256 sum = _mm256_setzero_ps();
            for (int64_t start = 0; start < length; start += terms) {
                __m256 part = _mm256_setzero_ps();
                for (int64_t i = start; i < MIN(start + terms, length); i++) part += lanes[i] * inputs[c * length + i];
                sum += part;
                if (!wide_sum && how->terms) sum = _mm256_cvtph_ps(_mm256_cvtps_ph(sum, 0));
            }
            for (int64_t b = 0; b < blocks; b++) sum += least[b] * excess[c * blocks + b];
            memcpy(columns[c].output + first, &sum, used * sizeof(float));
        }
    }
    free(inputs), free(excess), free(row), free(lanes);
}

static void product(const struct arithmetic *how, const struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *input = node->src[1];
    struct column *columns = malloc(node->ne[1] * sizeof *columns);
    for (int64_t i3 = 0; i3 < node->ne[3]; i3++) {
        for (int64_t i2 = 0; i2 < node->ne[2]; i2++) {
            for (int64_t i = 0; i < node->ne[1]; i++) columns[i] = (struct column){row_at(input, i, i2, i3), (float *)row_at(node, i, i2, i3)};
            multiply(how, node, row_at(weights, 0, i2 * weights->ne[2] / node->ne[2], i3 * weights->ne[3] / node->ne[3]), columns, node->ne[1]);
        }
    }
    free(columns);
}

static void product_by_experts(const struct arithmetic *how, const struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *input = node->src[1], *chosen = node->src[2];
    struct column *columns = malloc(node->ne[1] * node->ne[2] * sizeof *columns);
    /* A slot whose expert is -1 gives zeros. */
    memset(node->data, 0, ggml_nbytes(node));
    for (int32_t expert = 0; expert < weights->ne[2]; expert++) {
        int64_t count = 0;
        for (int64_t token = 0; token < node->ne[2]; token++) {
            for (int64_t slot = 0; slot < node->ne[1]; slot++) {
                if (((int32_t *)row_at(chosen, token, 0, 0))[slot] != expert) continue;
                columns[count++] = (struct column){row_at(input, slot % input->ne[1], token, 0), (float *)row_at(node, slot, token, 0)};
            }
        }
        if (count) multiply(how, node, row_at(weights, 0, expert, 0), columns, count);
    }
    free(columns);
}

/* The backends decline nearly all products that ask for wide activations, and the CPU does them. */
static bool is_plain_product(const struct ggml_tensor *node, enum ggml_op op) {
    return node->op == op && ggml_prec_get_src(node, 1) != GGML_PREC_F32 && ggml_prec_get_src(node, 1) != GGML_PREC_BF16;
}

/* ALiBi's, as its paper gives them for a number of heads that need not be a power of two. */
static float slope_of(int64_t head, int64_t heads, float bias) {
    const int64_t power = (int64_t)1 << (int)log2(heads);
    return head < power ? exp2f(-bias * (head + 1) / power) : exp2f(-bias * (2 * (head - power) + 1) / (2 * power));
}

/* With sinks, a list of rows, capped scores or values of another size, the CPU stands in. */
static bool is_plain_attention(const struct ggml_tensor *node) {
    return node->op == GGML_OP_FLASH_ATTN_EXT && node->src[1]->ne[0] == node->src[2]->ne[0] && node->ne[3] == 1 && !node->src[4] &&
           !node->src[5] && ggml_get_op_params_f32(node, 2) == 0 && (!node->src[3] || node->src[3]->ne[2] == 1);
}

/* The scores are in F32. Their inputs, the weights of the values and the sum of those are halves. */
static void attention(const struct arithmetic *how, const struct ggml_tensor *node) {
    const struct ggml_tensor *queries = node->src[0], *keys = node->src[1], *values = node->src[2], *mask = node->src[3];
    const float scale = ggml_get_op_params_f32(node, 0), bias = ggml_get_op_params_f32(node, 1);
    const int64_t size = keys->ne[0], cells = keys->ne[1], heads = queries->ne[2];
    float *key = malloc(2 * cells * size * sizeof(float)), *value = key + cells * size, query[size], scores[cells];
    for (int64_t head = 0; head < heads; head++) {
        for (int64_t cell = 0; cell < cells; cell++) {
            read_row(keys, row_at(keys, cell, head * keys->ne[2] / heads, 0), key + cell * size, half);
            read_row(values, row_at(values, cell, head * values->ne[2] / heads, 0), value + cell * size, half);
        }
        for (int64_t token = 0; token < queries->ne[1]; token++) {
            read_row(queries, row_at(queries, token, head, 0), query, half);
            for (int64_t i = 0; how->integer && ggml_is_quantized(keys->type) && i < size; i += BLOCK) to_8_bits(query + i);
            float peak = -INFINITY, total = 0, *out = memset(row_at(node, head, token, 0), 0, size * sizeof(float));
            for (int64_t cell = 0; cell < cells; cell++) {
                scores[cell] = mask ? slope_of(head, heads, bias) * _cvtsh_ss(((uint16_t *)row_at(mask, token, 0, 0))[cell]) : 0;
                for (int64_t i = 0; scores[cell] > -INFINITY && i < size; i++) scores[cell] += scale * query[i] * key[cell * size + i];
                peak = fmaxf(peak, scores[cell]);
            }
            for (int64_t cell = 0; cell < cells; cell++) {
                const float share = expf(scores[cell] - peak);
                total += share;
                for (int64_t i = 0; share > 0 && i < size; i++) out[i] = half(out[i] + half(share) * value[cell * size + i]);
            }
            for (int64_t i = 0; i < size; i++) out[i] /= total;
        }
    }
    free(key);
}

/* Returns false if the card has no arithmetic of its own. */
bool emulate(const char *card, ggml_backend_t cpu, struct ggml_cgraph *graph) {
    const struct arithmetic *how = NULL;
    for (size_t i = 0; i < sizeof arithmetics / sizeof *arithmetics; i++) how = strcmp(card, arithmetics[i].card) ? how : &arithmetics[i];
    for (int i = 0; how && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        struct ggml_cgraph alone = *graph;
        alone.nodes += i;
        alone.n_nodes = 1;
        if (ggml_is_empty(node)) continue;
        if (is_plain_product(node, GGML_OP_MUL_MAT)) product(how, node);
        else if (is_plain_product(node, GGML_OP_MUL_MAT_ID)) product_by_experts(how, node);
        else if (is_plain_attention(node)) attention(how, node);
        else ggml_backend_graph_compute(cpu, &alone);
    }
    return how != NULL;
}
