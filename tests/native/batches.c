/* Multiplies matrices of random shapes with a CPU module, and holds each product to one that it computes
 * itself, from the rounded values. Its arguments are the module and the number of products. Then it prints
 * which of Q4_0 and Q4_K the module would repack. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ggml-alloc.h"
#include "ggml-backend.h"

static ggml_backend_t backend;
static ggml_backend_buffer_type_t repacking;

/* As near to the largest sums as a type allows, which a kernel must not overflow. */
static bool is_extreme;

static float random_value(int place) {
    if (is_extreme) return place % 32 == 7 ? -0.5f : 0.49f;
    return (rand() / (float)RAND_MAX - 0.5f) * (1 + place / 32 % 5);
}

/* Returns the quantised values, and leaves them as floats too. */
static void *random_weights(enum ggml_type type, int length, int rows, float *values) {
    /* Quantising is slow, so rows repeat, at a distance that no tile has. */
    const int distinct = rows < 19 ? rows : 19;
    const size_t row_bytes = ggml_row_size(type, length);
    for (int i = 0; i < length * distinct; i++) values[i] = random_value(i);
    char *quantised = malloc(row_bytes * rows);
    ggml_quantize_chunk(type, values, quantised, 0, distinct, length, NULL);
    for (size_t i = row_bytes * distinct; i < row_bytes * rows; i++) quantised[i] = quantised[i - row_bytes * distinct];
    ggml_get_type_traits(type)->to_float(quantised, values, length * rows);
    return quantised;
}

/* Each block is bytes times a power of two, and reaches 127, so that rounding changes nothing. */
static void random_activations(int block, int count, float *values) {
    for (int i = 0; i < count; i++) {
        const int byte = is_extreme || i % block == 5 ? 127 : rand() % 255 - 127;
        values[i] = ldexpf(i / block % 3 ? byte : -byte, -(i / block % 4));
    }
}

static struct ggml_context *new_context(void) {
    return ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
}

/* As llama.cpp asks. */
static bool would_repack(enum ggml_type type, int length, int rows) {
    struct ggml_context *context = new_context();
    struct ggml_tensor *weights = ggml_new_tensor_2d(context, type, length, rows);
    struct ggml_tensor *product =
        ggml_mul_mat(context, weights, ggml_new_tensor_2d(context, GGML_TYPE_F32, length, 512));
    weights->buffer = ggml_backend_buft_alloc_buffer(repacking, 0);
    const bool would = ggml_backend_supports_op(backend, product);
    ggml_backend_buffer_free(weights->buffer);
    ggml_free(context);
    return would;
}

/* Each token uses two experts, if there are any. They have one input or one each. */
static bool is_right(enum ggml_type type, int length, int rows, int tokens, int experts) {
    const int matrices = experts ? experts : 1;
    const int used = experts ? 2 : 1;
    const int inputs = 1 + rand() % used;
    float *weights = malloc(sizeof(float) * length * rows * matrices);
    float *batch = malloc(sizeof(float) * length * inputs * tokens);
    void *quantised = random_weights(type, length, rows * matrices, weights);
    random_activations(ggml_blck_size(type), length * inputs * tokens, batch);

    struct ggml_context *model = new_context();
    struct ggml_context *work = new_context();
    struct ggml_tensor *left = ggml_new_tensor_3d(model, type, length, rows, matrices);
    struct ggml_tensor *right = ggml_new_tensor_2d(work, GGML_TYPE_F32, length, inputs * tokens);
    /* As in a model, the chosen experts are the first columns of a wider table. */
    struct ggml_tensor *ranking = ggml_new_tensor_2d(work, GGML_TYPE_I32, matrices, tokens);
    struct ggml_tensor *product =
        experts ? ggml_mul_mat_id(work, left, ggml_reshape_3d(work, right, length, inputs, tokens),
                                  ggml_view_2d(work, ranking, used, tokens, ranking->nb[1], 0))
                : ggml_mul_mat(work, left, right);
    ggml_backend_buffer_type_t plain = ggml_backend_get_default_buffer_type(backend);
    ggml_backend_buffer_t buffers[] = {
        ggml_backend_alloc_ctx_tensors_from_buft(model, would_repack(type, length, rows) ? repacking : plain),
        ggml_backend_alloc_ctx_tensors(work, backend),
    };
    ggml_backend_tensor_set(left, quantised, 0, ggml_nbytes(left));
    ggml_backend_tensor_set(right, batch, 0, ggml_nbytes(right));
    int32_t *ranked = ranking->data;
    for (int i = 0; i < matrices * tokens; i++) ranked[i] = (i % matrices ? ranked[i - 1] + 1 : rand()) % matrices;
    struct ggml_cgraph *graph = ggml_new_graph(work);
    ggml_build_forward_expand(graph, product);
    bool agrees = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;

    for (int i = 0; i < rows * used * tokens; i++) {
        const int token = i / rows / used;
        const int choice = i / rows % used;
        const float *row = weights + (ranked[token * matrices + choice] * rows + i % rows) * length;
        const float *input = batch + (token * inputs + choice % inputs) * length;
        double sum = 0;
        double size = 0;
        for (int k = 0; k < length; k++) {
            const double term = (double)row[k] * input[k];
            sum += term;
            size += fabs(term);
        }
        agrees &= fabs(((float *)product->data)[i] - sum) <= 1e-5 * size;
    }
    for (int i = 0; i < 2; i++) ggml_backend_buffer_free(buffers[i]);
    ggml_free(model);
    ggml_free(work);
    free(weights);
    free(batch);
    free(quantised);
    return agrees;
}

int main(int count, char **arguments) {
    const enum ggml_type types[] = {GGML_TYPE_Q8_0, GGML_TYPE_Q5_0, GGML_TYPE_Q4_0, GGML_TYPE_IQ4_NL, GGML_TYPE_MXFP4,
                                    GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K, GGML_TYPE_IQ4_XS};
    ggml_backend_reg_t module = ggml_backend_load(arguments[1]);
    ggml_backend_dev_t device = ggml_backend_reg_dev_get(module, 0);
    ggml_backend_set_n_threads_t set_threads = ggml_backend_reg_get_proc_address(module, "ggml_backend_set_n_threads");
    ggml_backend_dev_get_extra_bufts_t extras =
        ggml_backend_reg_get_proc_address(module, "ggml_backend_dev_get_extra_bufts");
    repacking = extras(device)[0];
    for (int i = 0; i < atoi(arguments[2]); i++) {
        /* A new one has no room left over from a larger product, in which an overrun would go unseen. */
        backend = ggml_backend_dev_init(device, NULL);
        set_threads(backend, 1 + rand() % 3);
        const enum ggml_type type = types[i % 9];
        const bool is_k_quant = ggml_blck_size(type) == 256;
        const int length = is_k_quant ? 256 * (1 + rand() % 6) : 32 * (1 + rand() % 40);
        const int rows = 8 * (1 + rand() % 10);
        const int tokens = 1 + rand() % 70;
        const int experts = is_k_quant && rand() % 2 ? 2 + rand() % 9 : 0;
        is_extreme = rand() % 8 == 0;
        if (!is_right(type, length, rows, tokens, experts)) {
            printf("wrong: %s, %d by %d, %d tokens, %d experts", ggml_type_name(type), length, rows, tokens, experts);
            return 1;
        }
        ggml_backend_free(backend);
    }
    backend = ggml_backend_dev_init(device, NULL);
    if (would_repack(GGML_TYPE_Q4_0, 256, 16)) puts("q4_0");
    if (would_repack(GGML_TYPE_Q4_K, 256, 16)) puts("q4_K");
    ggml_backend_free(backend);
    return 0;
}
