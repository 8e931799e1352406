/* Shared by the shim's own files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lrt.h"
#include "system.h"
#include "upstream.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TRY(call)                              \
    do {                                       \
        int32_t status_ = (call);              \
        if (status_ != LRT_OK) return status_; \
    } while (0)
#define REQUIRE(condition) \
    TRY((condition) ? LRT_OK : fail(LRT_INVALID_ARGUMENT, "%s needs %s", __func__, #condition))

struct generation {
    struct llama_sampler *sampler; /* NULL when none is under way */
    int64_t remaining;
    llama_token unfed; /* sampled, but not yet in the context; or -1 */
    char partial[4];   /* the start of a character whose end is in a later token */
    size_t partial_length;
    char *piece;
};

struct lrt_model {
    struct llama_model *weights;
    struct llama_context *context;
    const struct llama_vocab *vocab;
    struct llama_batch batch;
    int32_t batch_size, context_size, position;
    struct generation generation;
};

int32_t fail(int32_t code, const char *format, ...) PRINTF_LIKE(2, 3);
/* Upstream gives causes only in its log: these collect this thread's error lines. */
void forget_logged_errors(void);
const char *logged_errors(void);

int32_t check_cpu_module(void);
int32_t check_model_file(const char *path);
int32_t check_header(const char *path, bool for_gpu);
int32_t explain_unloadable_model(const char *path);

int32_t check_tokens(const lrt_model *model, const int32_t *tokens, int64_t count);
int32_t check_tokeniser(const lrt_model *model);
/* Appends tokens to the context, with output for the last one. */
int32_t feed(lrt_model *model, const int32_t *tokens, int64_t count);
void end_generation(lrt_model *model);

/* Length of the character at text: 0 if it is cut short by the end, -1 if it is not UTF-8. */
int utf8_length(const char *text, size_t available);

/* Whether another thread is ending the process. It serves as llama.cpp's abort callback. */
bool is_exiting(void *unused);
/* The upstream calls that can throw or assert on odd input. */
int32_t guarded_header(const char *path, struct gguf_context **header);
int32_t guarded_load(const char *path, struct llama_model_params params, struct llama_model **weights);
int32_t guarded_context(struct llama_model *weights, struct llama_context_params params, struct llama_context **context);
int32_t guarded_piece(const struct llama_vocab *vocab, llama_token token, char *text, int32_t capacity, int32_t *result);
int32_t guarded_tokenize(const struct llama_vocab *vocab, const char *text, int32_t length, bool special,
                         int32_t *tokens, int32_t capacity, int32_t *result);
int32_t guarded_detokenize(const struct llama_vocab *vocab, const int32_t *tokens, int32_t count,
                           char *text, int32_t capacity, int32_t *result);
int32_t guarded_decode(struct llama_context *context, struct llama_batch batch, int32_t *result);

#ifdef __cplusplus
}
#endif
