/* Between text and tokens. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

static int32_t narrow(int64_t capacity) { return capacity > INT32_MAX ? INT32_MAX : (int32_t)capacity; }

int32_t report_size(int64_t needed, int64_t capacity, int64_t *size) {
    *size = needed;
    if (needed <= capacity) return LRT_OK;
    return fail(LRT_BUFFER_TOO_SMALL, "the result needs room for %" PRId64 " items", needed);
}

int utf8_length(const char *text, size_t available) {
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned char lead = bytes[0];
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return -1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    unsigned char low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned char high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xBF) {
        if (i == available) return 0;
        if (bytes[i] < low || bytes[i] > high) return -1;
    }
    return (int)length;
}

int32_t check_text(const char *text, int64_t length) {
    for (int64_t at = 0, step; at < length; at += step) {
        step = utf8_length(text + at, (size_t)(length - at));
        if (step <= 0) return fail(LRT_INVALID_ARGUMENT, "the text is not UTF-8 at byte %" PRId64, at);
    }
    return LRT_OK;
}

int32_t check_tokeniser(const lrt_model *model) {
    if (llama_vocab_type(model->vocab) != LLAMA_VOCAB_TYPE_NONE) return LRT_OK;
    return fail(LRT_UNSUPPORTED, "this model has no tokeniser");
}

int32_t lrt_tokenize(const lrt_model *model, const char *text, int64_t length, int32_t special,
                     int32_t *tokens, int64_t capacity, int64_t *count) {
    REQUIRE(model != NULL && text != NULL && count != NULL);
    REQUIRE(length >= 0 && length <= LONGEST_TEXT);
    REQUIRE(capacity == 0 || (capacity > 0 && tokens != NULL));
    TRY(check_tokeniser(model));
    TRY(check_text(text, length));
    int32_t result;
    TRY(guarded_tokenize(model->vocab, text, (int32_t)length, special, special, tokens, narrow(capacity), &result));
    return report_size(llabs(result), capacity, count);
}

int32_t lrt_detokenize(const lrt_model *model, const int32_t *tokens, int64_t count, char *text,
                       int64_t capacity, int64_t *length) {
    REQUIRE(model != NULL && length != NULL);
    REQUIRE(count == 0 || (count > 0 && count <= LONGEST_TEXT && tokens != NULL));
    REQUIRE(capacity == 0 || (capacity > 0 && text != NULL));
    TRY(check_tokeniser(model));
    TRY(check_tokens(model, tokens, count));
    int32_t result;
    TRY(guarded_detokenize(model->vocab, tokens, (int32_t)count, text, narrow(capacity), &result));
    return report_size(llabs(result), capacity, length);
}
