/* A flat C interface to llama.cpp: opaque handles, scalars and callbacks. It stays the same when
 * the pinned commit moves.
 *
 * A function that returns int32_t returns LRT_OK or an error code, and lrt_last_error() then has
 * the message. Text is UTF-8 with a length and no terminator, unless it is a plain `const char *`.
 * A function that fills a buffer reports the size that it needs, and returns LRT_BUFFER_TOO_SMALL
 * if that is more than the capacity. Use a model from one thread at a time. */
#ifndef LRT_H
#define LRT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(LRT_BUILDING)
#define LRT_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define LRT_API __attribute__((visibility("default")))
#else
#define LRT_API
#endif

enum {
    LRT_OK = 0,
    LRT_INVALID_ARGUMENT = 1,
    LRT_BUFFER_TOO_SMALL = 2,
    LRT_OUT_OF_MEMORY = 3,
    LRT_MODULE_FAILED = 4,   /* a module did not load, or no CPU module is loaded */
    LRT_MODEL_MISSING = 5,   /* no such file, or it cannot be read */
    LRT_MODEL_TRUNCATED = 6,
    LRT_MODEL_PRE_GGUF = 7,  /* GGML, GGMF or GGJT */
    LRT_MODEL_INVALID = 8,
    LRT_CONTEXT_FULL = 9,
    LRT_UNSUPPORTED = 10,    /* the model has no tokeniser, chat template, ... */
    LRT_COMPUTE_FAILED = 11,
    LRT_INTERRUPTED = 12     /* the caller's lrt_wait_callback gave up */
};

enum { LRT_LOG_DEBUG = 0, LRT_LOG_INFO = 1, LRT_LOG_WARNING = 2, LRT_LOG_ERROR = 3 };

typedef struct lrt_options lrt_options;
typedef struct lrt_model lrt_model;

/* Text comes in fragments; a line ends with a newline. */
typedef void (*lrt_log_callback)(int32_t level, const char *text, void *user);
/* A piece is whole UTF-8 and never empty. Return 0 to go on, anything else to stop. */
typedef int32_t (*lrt_piece_callback)(const char *piece, int64_t length, void *user);
/* Is called about ten times a second while the choice waits, on the caller's thread. `notice` is NULL, or
 * says to the user what takes so long. Return 0 to go on, anything else to give up. */
typedef int32_t (*lrt_wait_callback)(const char *notice, void *user);

/* Rises when a function is added. */
LRT_API int32_t lrt_abi_version(void);
LRT_API const char *lrt_commit(void);
/* Of this thread's last failed call. */
LRT_API const char *lrt_last_error(void);
/* NULL, the default, discards llama.cpp's log. A callback that was given to llama.cpp itself gets all
 * of the log until this is called, and from then on what other callers than the shim cause. */
LRT_API void lrt_set_log_callback(lrt_log_callback callback, void *user);

/* Chooses, tests and loads the best modules beside this library, as ggml_backend_load_all does, and
 * reports on it. Later calls give the same report, or an error if they ask for other modules. Any
 * argument may be NULL. The options are a JSON object, in which only the first key is required:
 *   format_version   1
 *   action           "load"; "doctor", which loads nothing here and reports every input of the choice;
 *                    "selftest", which tests the best modules anew; "reset", which forgets all verdicts
 *   cpu, gpu         in place of LLAMA_RUNTIME_CPU and LLAMA_RUNTIME_GPU (the prefix follows the release's name)
 *   cpu_only         true leaves the GPU to a later call
 *   library_folders  where to look first for a GPU vendor's libraries
 * The report is a JSON object, also after an error, and lasts until this thread's next call. The
 * manual's page on formats describes it. Since ABI version 5. */
LRT_API int32_t lrt_choose(const char *options, lrt_wait_callback waiting, void *user, const char **report);
/* The same with cpu_only. Does nothing if a CPU module is loaded already. Since ABI version 3, as are the
 * next two. */
LRT_API int32_t lrt_load_cpu(void);
/* The CPU variant that the choice loaded, or "". */
LRT_API const char *lrt_cpu_variant(void);
/* A line for each installed variant that it could not use: the name, a space, and the reason. */
LRT_API const char *lrt_cpu_rejections(void);
/* Registers a backend module by absolute path. The caller makes sure that the CPU can run it. */
LRT_API int32_t lrt_load_module(const char *path);
/* The same for a GPU module, after a CPU module, with only those of its devices whose indices are
 * given, or with all if count is 0. Registers nothing if one is missing. Since ABI version 2. */
LRT_API int32_t lrt_load_gpu_module(const char *path, const int32_t *devices, int64_t count);

/* NULL when memory is short. Options, with their defaults:
 *   context          tokens; the model's own, at most 4096
 *   batch            tokens computed at once; 512, or more for an embedding that needs it
 *   threads          from the CPUs that this process may use
 *   repack           1: rearrange weights for the module's fastest kernels
 *   flash_attention  -1: where supported; or 0, 1
 *   cache_bits       16; or 8, 4 for a quantised cache, which needs flash attention
 *   gpu_layers       -1: all that the model has, if a GPU module is loaded; or how many */
LRT_API lrt_options *lrt_options_new(void);
LRT_API int32_t lrt_options_set(lrt_options *options, const char *name, int64_t value);
LRT_API void lrt_options_free(lrt_options *options);

/* options may be NULL. */
LRT_API int32_t lrt_model_open(const char *path, const lrt_options *options, lrt_model **model);
LRT_API void lrt_model_close(lrt_model *model);
/* name: vocabulary_size, embedding_size, context, has_chat_template. */
LRT_API int32_t lrt_model_get(const lrt_model *model, const char *name, int64_t *value);

/* With special, adds the model's start token and reads its markers, such as <|im_end|>, as tokens.
 * A text may have 20,000 of those. */
LRT_API int32_t lrt_tokenize(const lrt_model *model, const char *text, int64_t length, int32_t special,
                             int32_t *tokens, int64_t capacity, int64_t *count);
LRT_API int32_t lrt_detokenize(const lrt_model *model, const int32_t *tokens, int64_t count,
                               char *text, int64_t capacity, int64_t *length);
/* The tokens of the prompt that asks for the assistant's next message. Only the template's own markers
 * are special tokens in it; what the messages hold stays text. Since ABI version 4. */
LRT_API int32_t lrt_chat_tokens(const lrt_model *model, const char *const *roles,
                                const char *const *contents, int64_t count, int32_t *tokens,
                                int64_t capacity, int64_t *length);
/* That prompt as text. A message that holds a marker is refused, since it would not stay text. */
LRT_API int32_t lrt_chat_prompt(const lrt_model *model, const char *const *roles,
                                const char *const *contents, int64_t count, char *text,
                                int64_t capacity, int64_t *length);

/* Empties the context. */
LRT_API int32_t lrt_reset(lrt_model *model);
/* Drops `count` tokens after the first `keep`, and moves the later ones up. */
LRT_API int32_t lrt_shift(lrt_model *model, int64_t keep, int64_t count);
/* Appends tokens to the context. Writes vocabulary_size logits for the last of them or, with all,
 * for each. capacity counts floats. Here and below, NaN or infinity is LRT_COMPUTE_FAILED. */
LRT_API int32_t lrt_logits(lrt_model *model, const int32_t *tokens, int64_t count, int32_t all,
                           float *logits, int64_t capacity);
/* Writes embedding_size floats, pooled as the model says or else by the mean, not normalised.
 * Empties the context. */
LRT_API int32_t lrt_embed(lrt_model *model, const int32_t *tokens, int64_t count, float *embedding,
                          int64_t capacity);

/* Empties the context and streams what follows the tokens, until the model ends its text or
 * max_tokens are made; filling the context is an error. A temperature of 0 takes the likeliest token. */
LRT_API int32_t lrt_generate(lrt_model *model, const int32_t *tokens, int64_t count, int64_t max_tokens,
                             float temperature, uint32_t seed, lrt_piece_callback callback, void *user);
/* The same without a callback: call lrt_next until length is 0. A piece lasts until the next call. */
LRT_API int32_t lrt_begin(lrt_model *model, const int32_t *tokens, int64_t count, int64_t max_tokens,
                          float temperature, uint32_t seed);
LRT_API int32_t lrt_next(lrt_model *model, const char **piece, int64_t *length);

#ifdef __cplusplus
}
#endif
#endif
