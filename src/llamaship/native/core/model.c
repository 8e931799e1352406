/* Opening a model and running tokens through it. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cores.h"
#include "loading.h"
#include "observer.h"
#include "shim.h"

enum { LONGEST_DEFAULT_CONTEXT = 4096 };

static const lrt_options defaults = {
    .batch = 512, .repack = 1, .flash_attention = -1, .cache_bits = 16, .gpu_layers = -1};

static ggml_backend_sched_eval_callback observer;

ggml_backend_sched_eval_callback *lrt_private_observer(void) { return &observer; }

static bool gives_raw_output;

void lrt_private_give_raw_output(void) { gives_raw_output = true; }

static int32_t smaller(int64_t a, int32_t b) { return a < b ? (int32_t)a : b; }

lrt_options *lrt_options_new(void) {
    lrt_options *options = malloc(sizeof *options);
    if (options) *options = defaults;
    return options;
}

void lrt_options_free(lrt_options *options) { free(options); }

int32_t lrt_options_set(lrt_options *options, const char *name, int64_t value) {
    REQUIRE(options != NULL && name != NULL);
    const struct {
        const char *name;
        int32_t *field, least, most;
    } known[] = {
        {"context", &options->context, 1, 1 << 24},
        {"batch", &options->batch, 1, 1 << 16},
        {"threads", &options->threads, 1, GGML_MAX_N_THREADS},
        {"repack", &options->repack, 0, 1},
        {"flash_attention", &options->flash_attention, -1, 1},
        {"cache_bits", &options->cache_bits, 4, 16},
        {"gpu_layers", &options->gpu_layers, -1, 1 << 16},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(name, known[i].name) != 0) continue;
        if (known[i].field == &options->cache_bits && value != 4 && value != 8 && value != 16) {
            return fail(LRT_INVALID_ARGUMENT, "cache_bits must be 4, 8 or 16, not %" PRId64, value);
        }
        if (value < known[i].least || value > known[i].most) {
            return fail(LRT_INVALID_ARGUMENT, "%s must be from %d to %d, not %" PRId64, name, known[i].least,
                        known[i].most, value);
        }
        *known[i].field = (int32_t)value;
        return LRT_OK;
    }
    return fail(LRT_INVALID_ARGUMENT, "there is no option named %s", name);
}

static int32_t threads_for(const lrt_options *options) {
    if (options->threads) return options->threads;
    const int32_t tuned = lrt_private_tuned_threads();
    return tuned ? tuned : default_threads();
}

static bool has_gpu(void) {
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        if (ggml_backend_dev_type(ggml_backend_dev_get(i)) != GGML_BACKEND_DEVICE_TYPE_CPU) return true;
    }
    return false;
}

/* Replaces the model's context, unless the new one cannot be had. */
static int32_t create_context(lrt_model *model, int32_t batch_size) {
    const lrt_options *options = &model->options;
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = (uint32_t)model->context_size;
    params.n_batch = params.n_ubatch = (uint32_t)batch_size;
    params.n_threads = params.n_threads_batch = threads_for(options);
    params.cb_eval = observer;
    /* Even with no layer on it, llama.cpp would lend a GPU the products of a large batch. */
    params.op_offload = options->gpu_layers != 0;
    if (!gives_raw_output && has_gpu()) {
        params.cb_eval = watch_range;
        params.cb_eval_user_data = &model->watch;
    }
    params.type_k = params.type_v = options->cache_bits == 4   ? GGML_TYPE_Q4_0
                                    : options->cache_bits == 8 ? GGML_TYPE_Q8_0
                                                               : GGML_TYPE_F16;
    upstream_set_flash_attention(&params, options->flash_attention);
    params.abort_callback = is_exiting;
    struct llama_context *context = NULL;
    TRY(guarded_context(model->weights, params, &context));
    if (!context) {
        return fail(strstr(logged_errors(), "alloc") ? LRT_OUT_OF_MEMORY : LRT_UNSUPPORTED,
                    "cannot create a context of %d tokens: %s", model->context_size, logged_errors());
    }
    llama_free(model->context);
    llama_batch_free(model->batch);
    model->context = context;
    model->batch = llama_batch_init(batch_size, 0, 1);
    model->batch_size = batch_size;
    return LRT_OK;
}

static int32_t create_first_context(lrt_model *model) {
    const int32_t trained = llama_model_n_ctx_train(model->weights);
    const int32_t usual = trained > 0 ? smaller(trained, LONGEST_DEFAULT_CONTEXT) : LONGEST_DEFAULT_CONTEXT;
    model->context_size = model->options.context ? model->options.context : usual;
    return create_context(model, smaller(model->options.batch, model->context_size));
}

int32_t lrt_model_open(const char *path, const lrt_options *options, lrt_model **opened) {
    REQUIRE(path != NULL && opened != NULL);
    *opened = NULL;
    if (!options) options = &defaults;
    TRY(check_cpu_module());
    listen_to_log();
    struct file_facts facts = {0};
    TRY(check_model_files(path, options->gpu_layers != 0, &facts));
    lrt_model *model = calloc(1, sizeof *model);
    if (!model) return fail(LRT_OUT_OF_MEMORY, "out of memory");
    model->options = *options;
    model->facts = facts;

    struct llama_model_params params = llama_model_default_params();
    params.use_extra_bufts = options->repack;
    /* Older commits know no negative count. */
    params.n_gpu_layers = options->gpu_layers < 0 ? 1 << 16 : options->gpu_layers;
    int32_t status = guarded_load(path, params, &model->weights);
    if (status == LRT_OK) status = model->weights ? create_first_context(model) : explain_unloadable_model(path);
    if (status != LRT_OK) {
        lrt_model_close(model);
        return status;
    }
    model->vocab = llama_model_get_vocab(model->weights);
    *opened = model;
    return LRT_OK;
}

void lrt_model_close(lrt_model *model) {
    if (!model) return;
    end_generation(model);
    free(model->generation.piece);
    llama_batch_free(model->batch);
    mark_shim_call(true);
    llama_free(model->context);
    llama_model_free(model->weights);
    mark_shim_call(false);
    free(model);
}

int32_t lrt_model_get(const lrt_model *model, const char *name, int64_t *value) {
    REQUIRE(model != NULL && name != NULL && value != NULL);
    if (strcmp(name, "vocabulary_size") == 0) *value = llama_vocab_n_tokens(model->vocab);
    else if (strcmp(name, "embedding_size") == 0) *value = upstream_output_width(model->weights);
    else if (strcmp(name, "context") == 0) *value = model->context_size;
    else if (strcmp(name, "has_chat_template") == 0) *value = !!llama_model_chat_template(model->weights, NULL);
    else return fail(LRT_INVALID_ARGUMENT, "a model has no property named %s", name);
    return LRT_OK;
}

int32_t lrt_reset(lrt_model *model) {
    REQUIRE(model != NULL);
    end_generation(model);
    llama_memory_clear(llama_get_memory(model->context), false);
    model->position = 0;
    return LRT_OK;
}

int32_t lrt_shift(lrt_model *model, int64_t keep, int64_t count) {
    REQUIRE(model != NULL && keep >= 0 && count >= 0 && count <= model->position - keep);
    end_generation(model);
    llama_memory_t memory = llama_get_memory(model->context);
    llama_pos start = (llama_pos)keep, end = (llama_pos)(keep + count);
    if (!llama_memory_can_shift(memory) || !llama_memory_seq_rm(memory, 0, start, end)) {
        return fail(LRT_UNSUPPORTED, "this model's context cannot be shifted");
    }
    llama_memory_seq_add(memory, 0, end, -1, start - end);
    model->position -= end - start;
    return LRT_OK;
}

int32_t check_tokens(const lrt_model *model, const int32_t *tokens, int64_t count) {
    int32_t size = llama_vocab_n_tokens(model->vocab);
    for (int64_t i = 0; i < count; i++) {
        if (tokens[i] < 0 || tokens[i] >= size) {
            return fail(LRT_INVALID_ARGUMENT, "token %d is outside the vocabulary of %d", tokens[i], size);
        }
    }
    return LRT_OK;
}

static int32_t check_input(const lrt_model *model, const int32_t *tokens, int64_t count) {
    if (count <= 0 || !tokens) return fail(LRT_INVALID_ARGUMENT, "the input has no tokens");
    const int32_t trained = llama_model_n_ctx_train(model->weights);
    if (model->facts.has_table_of_positions && count > trained - model->position) {
        return fail(LRT_CONTEXT_FULL, "%" PRId64 " tokens do not fit this model, which knows only %d positions",
                    count + model->position, trained);
    }
    if (count > model->context_size - model->position) {
        return fail(LRT_CONTEXT_FULL, "%" PRId64 " tokens do not fit a context of %d; open the model with a larger one",
                    count + model->position, model->context_size);
    }
    return check_tokens(model, tokens, count);
}

/* Decodes one batch; the last `outputs` of its tokens get output. */
static int32_t decode(lrt_model *model, const int32_t *tokens, int32_t count, int32_t outputs) {
    struct llama_batch *batch = &model->batch;
    batch->n_tokens = count;
    for (int32_t i = 0; i < count; i++) {
        batch->token[i] = tokens[i];
        batch->pos[i] = model->position + i;
        batch->n_seq_id[i] = 1;
        batch->seq_id[i][0] = 0;
        batch->logits[i] = i >= count - outputs;
    }
    listen_to_log();
    /* The kernels for single tokens sum in full precision. */
    model->watch = (struct range_watch){.is_on = count > 1};
    int32_t result;
    TRY(guarded_decode(model->context, *batch, &result));
    if (result != 0) {
        return fail(result == -2 ? LRT_OUT_OF_MEMORY : LRT_COMPUTE_FAILED, "decoding failed: %s", logged_errors());
    }
    if (model->watch.overflow[0]) {
        /* The context now holds nonsense. */
        lrt_reset(model);
        return check_range(&model->watch);
    }
    model->position += count;
    return LRT_OK;
}

int32_t check_finite(const lrt_model *model, const float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i])) continue;
        return fail(LRT_COMPUTE_FAILED, "the model computed %s; the command `check` finds the cause",
                    isnan(values[i]) ? "NaN" : "infinity");
    }
    /* Rounding activations to 8 bits turns NaN into a number. */
    if (model->facts.damaged_tensor[0]) {
        return fail(LRT_COMPUTE_FAILED, "the model computed with NaN or infinity, which its %s holds; download it again",
                    model->facts.damaged_tensor);
    }
    return LRT_OK;
}

static int32_t check_output(const lrt_model *model, const float *values, int64_t count) {
    return gives_raw_output ? LRT_OK : check_finite(model, values, count);
}

static int32_t check_predicts(const lrt_model *model) {
    if (llama_get_memory(model->context) && !llama_model_has_encoder(model->weights)) return LRT_OK;
    return fail(LRT_UNSUPPORTED, "logits and generation need a decoder-only model");
}

int32_t feed(lrt_model *model, const int32_t *tokens, int64_t count) {
    TRY(check_predicts(model));
    TRY(check_input(model, tokens, count));
    for (int64_t done = 0; done < count; done += model->batch_size) {
        int32_t size = smaller(count - done, model->batch_size);
        TRY(decode(model, tokens + done, size, done + size == count));
    }
    return LRT_OK;
}

static int32_t check_capacity(const float *out, int64_t capacity, int64_t needed) {
    if (out && capacity >= needed) return LRT_OK;
    return fail(LRT_BUFFER_TOO_SMALL, "the result needs room for %" PRId64 " floats", needed);
}

static int32_t copy_row(float *out, const float *row, int64_t width) {
    if (!row) return fail(LRT_UNSUPPORTED, "this model does not give that output");
    memcpy(out, row, (size_t)width * sizeof *out);
    return LRT_OK;
}

int32_t lrt_logits(lrt_model *model, const int32_t *tokens, int64_t count, int32_t all, float *logits,
                   int64_t capacity) {
    REQUIRE(model != NULL);
    TRY(check_predicts(model));
    TRY(check_input(model, tokens, count));
    int64_t width = llama_vocab_n_tokens(model->vocab);
    TRY(check_capacity(logits, capacity, all ? count * width : width));
    end_generation(model);
    if (!all) {
        TRY(feed(model, tokens, count));
        TRY(copy_row(logits, llama_get_logits_ith(model->context, -1), width));
        return check_output(model, logits, width);
    }
    for (int64_t done = 0; done < count; done += model->batch_size) {
        int32_t size = smaller(count - done, model->batch_size);
        TRY(decode(model, tokens + done, size, size));
        for (int32_t i = 0; i < size; i++) {
            TRY(copy_row(logits + (done + i) * width, llama_get_logits_ith(model->context, i), width));
        }
    }
    return check_output(model, logits, count * width);
}

static int32_t pool(lrt_model *model, const int32_t *tokens, int64_t count, float *embedding, int32_t width) {
    enum llama_pooling_type pooling = llama_pooling_type(model->context);
    memset(embedding, 0, (size_t)width * sizeof *embedding);
    for (int64_t done = 0; done < count; done += model->batch_size) {
        int32_t size = smaller(count - done, model->batch_size);
        TRY(decode(model, tokens + done, size, size));
        if (pooling != LLAMA_POOLING_TYPE_NONE) {
            return copy_row(embedding, llama_get_embeddings_seq(model->context, 0), width);
        }
        for (int32_t i = 0; i < size; i++) {
            const float *row = llama_get_embeddings_ith(model->context, i);
            if (!row) return fail(LRT_UNSUPPORTED, "this model gives no embeddings");
            for (int32_t j = 0; j < width; j++) embedding[j] += row[j] / (float)count;
        }
    }
    return LRT_OK;
}

int32_t lrt_embed(lrt_model *model, const int32_t *tokens, int64_t count, float *embedding, int64_t capacity) {
    TRY(lrt_reset(model));
    if (llama_model_has_encoder(model->weights) && llama_model_has_decoder(model->weights)) {
        return fail(LRT_UNSUPPORTED, "encoder-decoder models are not supported");
    }
    TRY(check_input(model, tokens, count));
    int32_t width = upstream_output_width(model->weights);
    TRY(check_capacity(embedding, capacity, width));
    enum llama_pooling_type pooling = llama_pooling_type(model->context);
    if (pooling == LLAMA_POOLING_TYPE_RANK) return fail(LRT_UNSUPPORTED, "a reranker gives no embeddings");
    const bool needs_one_batch =
        pooling != LLAMA_POOLING_TYPE_NONE || model->facts.looks_ahead || !llama_get_memory(model->context);
    /* Only now, since a context takes memory by the size of its batch. */
    if (needs_one_batch && count > model->batch_size) TRY(create_context(model, smaller(2 * count, model->context_size)));
    llama_set_embeddings(model->context, true);
    int32_t status = pool(model, tokens, count, embedding, width);
    llama_set_embeddings(model->context, false);
    lrt_reset(model);
    return status == LRT_OK ? check_output(model, embedding, width) : status;
}
