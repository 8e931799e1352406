/* Upstream's interface, wherever it differs between the commits that may be pinned. Each HAS_ macro is a
 * row of builder/tree/features.py. No other file of ours asks what a commit has. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "gguf.h"
#include "llama.h"

/* ggml exports it, and declares it only in a header of its own. */
GGML_API void ggml_log_callback_default(enum ggml_log_level level, const char *text, void *user);

/* The callback that llama.cpp logs to. It stays NULL for its own, and at a commit that cannot tell. */
static inline void upstream_log_callback(ggml_log_callback *callback, void **user) {
#ifdef HAS_LOG_GET
    ggml_log_get(callback, user);
    if (*callback == ggml_log_callback_default) *callback = NULL;
#else
    (void)callback;
    (void)user;
#endif
}

/* 1 or 0, or -1 to leave it to llama.cpp. The cache's type must be set already. */
static inline void upstream_set_flash_attention(struct llama_context_params *params, int wanted) {
#ifdef HAS_FLASH_ATTN_TYPE
    params->flash_attn_type = wanted < 0 ? LLAMA_FLASH_ATTN_TYPE_AUTO
                              : wanted   ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                         : LLAMA_FLASH_ATTN_TYPE_DISABLED;
#else
    params->flash_attn = wanted < 0 ? ggml_is_quantized(params->type_v) : wanted;
#endif
}

static inline int32_t upstream_input_width(const struct llama_model *model) {
#ifdef HAS_N_EMBD_INP
    return llama_model_n_embd_inp(model);
#else
    return llama_model_n_embd(model);
#endif
}

static inline int32_t upstream_output_width(const struct llama_model *model) {
#ifdef HAS_N_EMBD_OUT
    return llama_model_n_embd_out(model);
#else
    return llama_model_n_embd(model);
#endif
}

/* Only the runner links with libmtmd. */
#ifndef LRT_BUILDING
#include "mtmd.h"

static inline mtmd_input_text upstream_media_marker(void) {
    mtmd_input_text text;
    memset(&text, 0, sizeof text);
    text.text = mtmd_default_marker();
    text.parse_special = true;
#ifdef HAS_MTMD_TEXT_LEN
    text.text_len = strlen(text.text);
#endif
    return text;
}

static inline struct mtmd_context_params upstream_encoder_params(int threads,
                                                                 ggml_backend_sched_eval_callback observer) {
    struct mtmd_context_params params = mtmd_context_params_default();
    params.n_threads = threads;
    params.print_timings = false;
#ifdef HAS_MTMD_WARMUP
    params.warmup = false;
#endif
#ifdef HAS_MTMD_OBSERVER
    params.cb_eval = observer;
#else
    (void)observer;
#endif
    return params;
}
#endif
