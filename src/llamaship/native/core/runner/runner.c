/* The child process of the gate and the self-test. Being native, it starts in a frozen application
 * and under any emulator. It is private: its protocol changes with the release.
 *
 * It starts with an empty reply, by which its parent knows that it runs. Each step on standard input is a
 * line "verb a b c length" and that many bytes. Each reply on standard output is a line "status length"
 * and that many bytes: the result, or the error's message. It stops at the first error.
 *
 * With arguments it is a command: see commands.cpp. */
#include "runner.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ggml.h"
#include "observer.h"

static FILE *replies;
static char *output;
static size_t output_length;
static const char *refusal;
static lrt_options *options;
static lrt_model *model;

static void *or_exit(void *memory) {
    if (memory) return memory;
    fprintf(replies, "%d 13\nout of memory", LRT_OUT_OF_MEMORY);
    exit(1);
}

void *reply(size_t length) {
    output = or_exit(realloc(output, output_length + length + 1));
    output_length += length;
    return output + output_length - length;
}

void reply_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(reply((size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
}

int32_t refuse(const char *message) {
    refusal = message;
    return LRT_COMPUTE_FAILED;
}

static const int32_t *tokens_of(const struct request *request) { return (const int32_t *)request->data; }
static int64_t count_of(const struct request *request) { return (int64_t)(request->length / sizeof(int32_t)); }

static int64_t property(const char *name) {
    int64_t value = 0;
    lrt_model_get(model, name, &value);
    return value;
}

/* Short of memory, ggml fails in many ways that look like a faulty module. This finds out first. */
static int32_t reserve(const struct request *request) {
    if (!can_reserve((size_t)request->numbers[0] << 20)) or_exit(NULL);
    return LRT_OK;
}

/* In microseconds. */
static int32_t tell_time(const struct request *request) {
    (void)request;
    reply_text("%lld", (long long)ggml_time_us());
    return LRT_OK;
}

static int32_t load_module(const struct request *request) { return lrt_load_module(request->data); }

static int32_t set_option(const struct request *request) {
    if (!options) options = or_exit(lrt_options_new());
    return lrt_options_set(options, request->data, request->numbers[0]);
}

static int32_t open_model(const struct request *request) {
    lrt_model_close(model);
    int32_t status = lrt_model_open(request->data, options, &model);
    lrt_options_free(options);
    options = NULL;
    return status;
}

static int32_t reset(const struct request *request) {
    (void)request;
    return lrt_reset(model);
}

static int32_t shift(const struct request *request) {
    return lrt_shift(model, request->numbers[0], request->numbers[1]);
}

static int32_t logits(const struct request *request) {
    int32_t all = request->numbers[0] != 0;
    int64_t size = property("vocabulary_size") * (all ? count_of(request) : 1);
    return lrt_logits(model, tokens_of(request), count_of(request), all, reply((size_t)size * sizeof(float)), size);
}

/* Replies with how much each token but the first surprises the model, in bits. */
static int32_t surprise(const struct request *request) {
    enum { AT_ONCE = 64 };
    const int64_t width = property("vocabulary_size"), count = count_of(request) - 1;
    const int32_t *tokens = tokens_of(request);
    float *rows = or_exit(malloc((size_t)(AT_ONCE * width) * sizeof *rows));
    int32_t status = LRT_OK;
    for (int64_t start = 0; start < count && status == LRT_OK; start += AT_ONCE) {
        const int64_t size = count - start < AT_ONCE ? count - start : AT_ONCE;
        status = lrt_logits(model, tokens + start, size, 1, rows, AT_ONCE * width);
        for (int64_t i = 0; i < size && status == LRT_OK; i++) {
            const float *row = rows + i * width;
            double odds = 0;
            for (int64_t j = 0; j < width; j++) odds += exp((double)row[j] - row[tokens[start + i + 1]]);
            const float bits = (float)log2(odds);
            memcpy(reply(sizeof bits), &bits, sizeof bits);
        }
    }
    free(rows);
    return status;
}

static int32_t embed(const struct request *request) {
    int64_t size = property("embedding_size");
    return lrt_embed(model, tokens_of(request), count_of(request), reply((size_t)size * sizeof(float)), size);
}

static int32_t tokenize(const struct request *request) {
    int64_t capacity = (int64_t)request->length + 8, count = 0;
    int32_t status = lrt_tokenize(model, request->data, (int64_t)request->length, request->numbers[0] != 0,
                                  reply((size_t)capacity * sizeof(int32_t)), capacity, &count);
    output_length = (size_t)count * sizeof(int32_t);
    return status;
}

static int32_t detokenize(const struct request *request) {
    int64_t capacity = count_of(request) * 256, length = 0;
    int32_t status = lrt_detokenize(model, tokens_of(request), count_of(request), reply((size_t)capacity),
                                    capacity, &length);
    output_length = (size_t)length;
    return status;
}

static int32_t chat_prompt(const struct request *request) {
    const char *role = "user", *content = request->data;
    int64_t capacity = (int64_t)request->length + 1024, length = 0;
    int32_t status = lrt_chat_prompt(model, &role, &content, 1, reply((size_t)capacity), capacity, &length);
    output_length = (size_t)length;
    return status;
}

static int32_t collect_piece(const char *piece, int64_t length, void *user) {
    (void)user;
    memcpy(reply((size_t)length + 1), piece, (size_t)length + 1);
    return 0;
}

/* Replies with the pieces, each ended by NUL. */
static int32_t generate(const struct request *request) {
    return lrt_generate(model, tokens_of(request), count_of(request), request->numbers[0], 0, 0, collect_piece, NULL);
}

static int32_t perform(const char *verb, const struct request *request) {
    static const struct {
        const char *verb;
        int32_t (*perform)(const struct request *);
    } verbs[] = {
        {"module", load_module},     {"option", set_option},   {"open", open_model},
        {"reset", reset},            {"shift", shift},         {"logits", logits},
        {"embed", embed},            {"tokenize", tokenize},   {"detokenize", detokenize},
        {"chat", chat_prompt},       {"generate", generate},   {"backends", list_backends},
        {"types", list_types},       {"tensors", list_tensors}, {"quantize", quantize},
        {"audio", encode_audio},     {"reserve", reserve},     {"detect", detect},
        {"cards", list_cards},       {"selftest", selftest},   {"variable", set_variable},
        {"library", open_library},   {"gpu", load_gpu_module}, {"work", report_work},
        {"evaluate", evaluate},      {"compare", compare},   {"image", encode_image},
        {"operation", test_operation}, {"samples", split_samples},
        {"time", tell_time},         {"assertion", survive_assertion}, {"surprise", surprise},
    };
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        if (strcmp(verb, verbs[i].verb) == 0) return verbs[i].perform(request);
    }
    return refuse("unknown verb");
}

static void log_errors(int32_t level, const char *text, void *user) {
    (void)user;
    if (level == LRT_LOG_ERROR) fputs(text, stderr);
}

int main(int count, char **arguments) {
    if (count > 1) return run_command(count, arguments);
    if (isatty(STDIN_FILENO)) return run_command(2, (char *[]){"", "--help"});
    if (!(replies = become_child())) return 2;
    fputs("0 0\n", replies);
    fflush(replies);
    lrt_set_log_callback(log_errors, NULL);
    lrt_private_give_raw_output();

    char line[128], verb[16];
    while (fgets(line, sizeof line, stdin)) {
        struct request request;
        long long *n = request.numbers;
        if (sscanf(line, "%15s %lld %lld %lld %zu", verb, n, n + 1, n + 2, &request.length) != 5) return 2;
        request.data = or_exit(calloc(request.length + 1, 1));
        if (fread(request.data, 1, request.length, stdin) != request.length) return 2;
        output_length = 0;
        int32_t status = perform(verb, &request);
        free(request.data);
        if (status != LRT_OK) {
            output_length = 0;
            reply_text("%s", refusal ? refusal : lrt_last_error());
        }
        fprintf(replies, "%d %zu\n", status, output_length);
        if (output_length > 0) fwrite(output, 1, output_length, replies);
        fflush(replies);
        if (status != LRT_OK) return 1;
    }
    lrt_model_close(model);
    return 0;
}
