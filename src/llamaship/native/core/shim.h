/* Shared by the shim's own files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "lrt.h"
#include "upstream.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "system.h"

#define TRY(call)                              \
    do {                                       \
        int32_t status_ = (call);              \
        if (status_ != LRT_OK) return status_; \
    } while (0)
#define REQUIRE(condition) \
    TRY((condition) ? LRT_OK : fail(LRT_INVALID_ARGUMENT, "%s needs %s", __func__, #condition))

/* Upstream counts in 32 bits, and a template may double the text. */
enum { LONGEST_TEXT = 1 << 29 };

struct generation {
    struct llama_sampler *sampler; /* NULL when none is under way */
    int64_t remaining;
    llama_token unfed; /* sampled, but not yet in the context; or -1 */
    char partial[4];   /* the start of a character whose end is in a later token */
    size_t partial_length;
    char *piece;
};

struct lrt_options {
    int32_t context, batch, threads, repack, flash_attention, cache_bits, gpu_layers;
};

/* What a model's files say, and llama.cpp does not pass on. */
struct file_facts {
    /* It has a row for each position, and none past those that it was trained with. */
    bool has_table_of_positions;
    /* A token attends to later ones too. */
    bool looks_ahead;
    /* The first of its norms or biases that holds NaN or infinity, or "". */
    char damaged_tensor[GGML_MAX_NAME];
};

/* For half_precision.c. */
struct range_watch {
    /* The weights of the first product that left half precision's range, or "". */
    char overflow[GGML_MAX_NAME];
    bool is_on;
};

struct lrt_model {
    lrt_options options;
    struct file_facts facts;
    struct range_watch watch;
    struct llama_model *weights;
    struct llama_context *context;
    const struct llama_vocab *vocab;
    struct llama_batch batch;
    int32_t batch_size, context_size, position;
    struct generation generation;
};

int32_t fail(int32_t code, const char *format, ...) PRINTF_LIKE(2, 3);
/* Upstream gives causes only in its log. From the first on, the second has this thread's error lines. */
void listen_to_log(void);
const char *logged_errors(void);
/* Before the first module: unless the caller has given llama.cpp a callback, nothing is printed. */
void quieten_log(void);
/* Around a call of upstream's, whose log is then the shim's own. */
void mark_shim_call(bool is_under_way);

int32_t check_cpu_module(void);
/* Looks at each of its parts. */
int32_t check_model_files(const char *path, bool for_gpu, struct file_facts *facts);
int32_t explain_unloadable_model(const char *path);

int32_t check_tokens(const lrt_model *model, const int32_t *tokens, int64_t count);
int32_t check_tokeniser(const lrt_model *model);
int32_t check_text(const char *text, int64_t length);
int32_t report_size(int64_t needed, int64_t capacity, int64_t *size);
/* NaN and infinity are errors. */
int32_t check_finite(const lrt_model *model, const float *values, int64_t count);
/* Appends tokens to the context, with output for the last one. */
int32_t feed(lrt_model *model, const int32_t *tokens, int64_t count);
void end_generation(lrt_model *model);

/* ggml's callback for each node. `watch` is a range_watch. */
bool watch_range(struct ggml_tensor *node, bool asking, void *watch);
int32_t check_range(const struct range_watch *watch);

/* Length of the character at text: 0 if it is cut short by the end, -1 if it is not UTF-8. */
int utf8_length(const char *text, size_t available);

/* Whether another thread is ending the process. It serves as llama.cpp's abort callback. */
bool is_exiting(void *unused);
/* The upstream calls that can throw or assert on odd input. */
int32_t guarded_header(const char *path, struct gguf_context **header);
int32_t guarded_load(const char *path, struct llama_model_params params, struct llama_model **weights);
int32_t guarded_context(struct llama_model *weights, struct llama_context_params params, struct llama_context **context);
int32_t guarded_piece(const struct llama_vocab *vocab, llama_token token, char *text, int32_t capacity, int32_t *result);
int32_t guarded_tokenize(const struct llama_vocab *vocab, const char *text, int32_t length, bool add_start,
                         bool read_markers, int32_t *tokens, int32_t capacity, int32_t *result);
int32_t guarded_detokenize(const struct llama_vocab *vocab, const int32_t *tokens, int32_t count,
                           char *text, int32_t capacity, int32_t *result);
int32_t guarded_decode(struct llama_context *context, struct llama_batch batch, int32_t *result);

#ifdef __cplusplus
}
#endif
