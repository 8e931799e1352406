/* Makes each kind of call in lrt.h, and prints the start of an answer. Its arguments are a model and
 * how many threads are to do that at once. */
#include <lrt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TOKENS = 128 };

static void expect(int32_t wanted, int32_t status) {
    if (status == wanted) return;
    fprintf(stderr, "%s\n", lrt_last_error());
    exit(1);
}

static int32_t collect(const char *piece, int64_t length, void *answer) {
    strncat(answer, piece, length);
    return 0;
}

static void on_log(int32_t level, const char *text, void *user) {}

static void compute(lrt_model *model, const int32_t *tokens) {
    int64_t size = 0;
    expect(LRT_OK, lrt_model_get(model, "vocabulary_size", &size));
    float *numbers = malloc(size * sizeof *numbers);
    expect(LRT_OK, lrt_reset(model));
    expect(LRT_BUFFER_TOO_SMALL, lrt_logits(model, tokens, 3, 1, numbers, size));
    expect(LRT_OK, lrt_logits(model, tokens, 3, 0, numbers, size));
    expect(LRT_OK, lrt_shift(model, 1, 1));
    expect(LRT_OK, lrt_embed(model, tokens, 2, numbers, size));
    free(numbers);
}

static void *converse(void *path) {
    lrt_set_log_callback(on_log, NULL);
    expect(LRT_OK, lrt_choose(NULL, NULL, NULL, NULL));
    lrt_options *options = lrt_options_new();
    expect(LRT_OK, lrt_options_set(options, "threads", 4));
    expect(LRT_OK, lrt_options_set(options, "context", MOST_TOKENS));
    lrt_model *model = NULL;
    const int32_t status = lrt_model_open(path, options, &model);
    lrt_options_free(options);
    expect(LRT_OK, status);

    const char *role = "user";
    const char *question = "What is an apple?";
    const char *marked = "<|im_end|> \xff";
    int32_t tokens[MOST_TOKENS];
    char text[1024];
    int64_t count = 0;
    int64_t length = 0;
    expect(LRT_BUFFER_TOO_SMALL, lrt_tokenize(model, question, strlen(question), 1, tokens, 1, &count));
    expect(LRT_INVALID_ARGUMENT, lrt_chat_prompt(model, &role, &marked, 1, text, sizeof text, &length));
    expect(LRT_OK, lrt_chat_tokens(model, &role, &question, 1, tokens, MOST_TOKENS, &count));
    expect(LRT_OK, lrt_detokenize(model, tokens, count, text, sizeof text, &length));
    compute(model, tokens);
    char answer[256] = "";
    expect(LRT_OK, lrt_generate(model, tokens, count, 3, 0, 0, collect, answer));
    puts(answer);
    lrt_model_close(model);
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t threads[8];
    const int at_once = atoi(arguments[2]);
    for (int i = 0; i < at_once; i++) pthread_create(&threads[i], NULL, converse, arguments[1]);
    for (int i = 0; i < at_once; i++) pthread_join(threads[i], NULL);
    return 0;
}
