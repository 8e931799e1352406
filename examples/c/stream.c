/* Streams a chat model's answer:  stream MODEL QUESTION [MAX-TOKENS] */
#include <stdio.h>
#include <stdlib.h>

#include <lrt.h>

static void check(int32_t status) {
    if (status == LRT_OK) return;
    fprintf(stderr, "stream: %s\n", lrt_last_error());
    exit(1);
}

/* After a call with no buffer, which only reports the size that it needs. */
static void *allocate(int32_t status, const int64_t *count, size_t size) {
    if (status != LRT_BUFFER_TOO_SMALL) check(status);
    void *buffer = calloc((size_t)*count + 1, size);
    if (!buffer) {
        perror("stream");
        exit(1);
    }
    return buffer;
}

static int32_t print_piece(const char *piece, int64_t length, void *file) {
    return fwrite(piece, 1, (size_t)length, file) != (size_t)length || fflush(file) != 0;
}

int main(int argc, char **argv) {
    int64_t max_tokens = argc == 4 ? atoll(argv[3]) : 256;
    if (argc < 3 || argc > 4 || max_tokens < 1) {
        fprintf(stderr, "usage: stream MODEL QUESTION [MAX-TOKENS]\n");
        return 2;
    }
    check(lrt_choose(NULL, NULL, NULL, NULL));
    fprintf(stderr, "cpu: %s\n", lrt_cpu_variant());

    lrt_model *model;
    check(lrt_model_open(argv[1], NULL, &model));

    const char *role = "user", *question = argv[2];
    int64_t count;
    int32_t *tokens = allocate(lrt_chat_tokens(model, &role, &question, 1, NULL, 0, &count), &count, sizeof *tokens);
    check(lrt_chat_tokens(model, &role, &question, 1, tokens, count, &count));

    check(lrt_generate(model, tokens, count, max_tokens, 0.0f, 0, print_piece, stdout));
    putchar('\n');

    free(tokens);
    lrt_model_close(model);
    return 0;
}
