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

/* Returns the quantised values, and leaves them as floats too. */
static void *random_values(enum ggml_type type, int length, int rows, float *values) {
    for (int i = 0; i < length * rows; i++) values[i] = (rand() / (float)RAND_MAX - 0.5f) * (1 + i / 32 % 5);
    void *quantised = malloc(ggml_row_size(type, length) * rows);
    ggml_quantize_chunk(type, values, quantised, 0, rows, length, NULL);
    ggml_get_type_traits(type)->to_float(quantised, values, length * rows);
    return quantised;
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

static bool is_right(enum ggml_type type, int length, int rows, int tokens) {
    float *weights = malloc(sizeof(float) * length * rows);
    float *batch = malloc(sizeof(float) * length * tokens);
    void *quantised = random_values(type, length, rows, weights);
    free(random_values(GGML_TYPE_Q8_0, length, tokens, batch));

    struct ggml_context *model = new_context();
    struct ggml_context *work = new_context();
    struct ggml_tensor *left = ggml_new_tensor_2d(model, type, length, rows);
    struct ggml_tensor *right = ggml_new_tensor_2d(work, GGML_TYPE_F32, length, tokens);
    struct ggml_tensor *product = ggml_mul_mat(work, left, right);
    ggml_backend_buffer_type_t plain = ggml_backend_get_default_buffer_type(backend);
    ggml_backend_buffer_t buffers[] = {
        ggml_backend_alloc_ctx_tensors_from_buft(model, would_repack(type, length, rows) ? repacking : plain),
        ggml_backend_alloc_ctx_tensors(work, backend),
    };
    ggml_backend_tensor_set(left, quantised, 0, ggml_nbytes(left));
    ggml_backend_tensor_set(right, batch, 0, ggml_nbytes(right));
    struct ggml_cgraph *graph = ggml_new_graph(work);
    ggml_build_forward_expand(graph, product);
    bool agrees = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;

    for (int i = 0; i < rows * tokens; i++) {
        double sum = 0;
        double size = 0;
        for (int k = 0; k < length; k++) {
            const double term = (double)weights[i % rows * length + k] * batch[i / rows * length + k];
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
    const enum ggml_type types[] = {GGML_TYPE_Q8_0, GGML_TYPE_Q5_0, GGML_TYPE_Q4_0, GGML_TYPE_IQ4_NL, GGML_TYPE_MXFP4};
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
        const int length = 32 * (1 + rand() % 40);
        const int rows = 8 * (1 + rand() % 10);
        const int tokens = 1 + rand() % 70;
        if (!is_right(types[i % 5], length, rows, tokens)) {
            printf("wrong: %s, %d by %d, %d tokens", ggml_type_name(types[i % 5]), length, rows, tokens);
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
