/* Sampling, and turning tokens into whole UTF-8. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

enum { TOP_K = 40 };
static const float TOP_P = 0.95f;
static const char REPLACEMENT[3] = "\xEF\xBF\xBD";

void end_generation(lrt_model *model) {
    if (model->generation.sampler) llama_sampler_free(model->generation.sampler);
    model->generation = (struct generation){.piece = model->generation.piece};
}

int32_t lrt_begin(lrt_model *model, const int32_t *tokens, int64_t count, int64_t max_tokens,
                  float temperature, uint32_t seed) {
    REQUIRE(max_tokens >= 0);
    REQUIRE(isfinite(temperature) && temperature >= 0);
    TRY(lrt_reset(model));
    TRY(check_tokeniser(model));
    TRY(feed(model, tokens, count));
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    if (temperature < 1e-6f) {
        llama_sampler_chain_add(chain, llama_sampler_init_greedy());
    } else {
        llama_sampler_chain_add(chain, llama_sampler_init_top_k(TOP_K));
        llama_sampler_chain_add(chain, llama_sampler_init_top_p(TOP_P, 1));
        llama_sampler_chain_add(chain, llama_sampler_init_temp(temperature));
        /* To upstream, that one value means a random seed. */
        llama_sampler_chain_add(chain, llama_sampler_init_dist(seed % LLAMA_DEFAULT_SEED));
    }
    model->generation.sampler = chain;
    model->generation.remaining = max_tokens;
    model->generation.unfed = -1;
    return LRT_OK;
}

/* Sampling from NaN would give confident nonsense. */
static int32_t check_logits(lrt_model *model) {
    const float *logits = llama_get_logits_ith(model->context, -1);
    if (!logits) return fail(LRT_UNSUPPORTED, "this model gives no logits");
    return check_finite(model, logits, llama_vocab_n_tokens(model->vocab));
}

/* Sets generation.piece to the characters that this token completes. */
static int32_t spell(lrt_model *model, llama_token token, int64_t *length) {
    struct generation *state = &model->generation;
    int32_t size;
    TRY(guarded_piece(model->vocab, token, NULL, 0, &size));
    size = abs(size);
    size_t total = state->partial_length + (size_t)size, most = total * sizeof REPLACEMENT;
    char *piece = realloc(state->piece, most + 1 + total);
    if (!piece) return fail(LRT_OUT_OF_MEMORY, "out of memory");
    state->piece = piece;
    char *raw = piece + most + 1;
    memcpy(raw, state->partial, state->partial_length);
    TRY(guarded_piece(model->vocab, token, raw + state->partial_length, size, &size));

    size_t at = 0, written = 0;
    for (int step; at < total && (step = utf8_length(raw + at, total - at)) != 0; at += (size_t)abs(step)) {
        size_t bytes = step > 0 ? (size_t)step : sizeof REPLACEMENT;
        memcpy(piece + written, step > 0 ? raw + at : REPLACEMENT, bytes);
        written += bytes;
    }
    state->partial_length = total - at;
    memcpy(state->partial, raw + at, state->partial_length);
    piece[written] = '\0';
    *length = (int64_t)written;
    return LRT_OK;
}

int32_t lrt_next(lrt_model *model, const char **piece, int64_t *length) {
    REQUIRE(model != NULL && piece != NULL && length != NULL);
    struct generation *state = &model->generation;
    *piece = "";
    *length = 0;
    while (state->sampler && state->remaining > 0) {
        if (state->unfed >= 0) {
            if (model->position == model->context_size) {
                return fail(LRT_CONTEXT_FULL, "the text has filled the context of %d tokens; "
                            "open the model with a larger one", model->context_size);
            }
            TRY(feed(model, &state->unfed, 1));
            state->unfed = -1;
        }
        TRY(check_logits(model));
        llama_token token = llama_sampler_sample(state->sampler, model->context, -1);
        if (llama_vocab_is_eog(model->vocab, token)) break;
        state->unfed = token;
        state->remaining--;
        TRY(spell(model, token, length));
        if (*length > 0) {
            *piece = state->piece;
            return LRT_OK;
        }
    }
    end_generation(model);
    return LRT_OK;
}

int32_t lrt_generate(lrt_model *model, const int32_t *tokens, int64_t count, int64_t max_tokens,
                     float temperature, uint32_t seed, lrt_piece_callback callback, void *user) {
    REQUIRE(callback != NULL);
    TRY(lrt_begin(model, tokens, count, max_tokens, temperature, seed));
    const char *piece;
    int64_t length;
    do {
        TRY(lrt_next(model, &piece, &length));
    } while (length > 0 && callback(piece, length, user) == 0);
    end_generation(model);
    return LRT_OK;
}
