// An exception that reached a caller's C frames would end the process.
#include <exception>
#include <new>

#include "shim.h"

template <typename Call>
static int32_t guarded(int32_t code, int32_t *result, Call call) {
    try {
        *result = call();
        return LRT_OK;
    } catch (const std::bad_alloc &) {
        return fail(LRT_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception &error) {
        return fail(code, "llama.cpp refused the input: %s", error.what());
    } catch (...) {
        // Where each library has a C++ runtime of its own, another's exception types do not match.
        return fail(code, "llama.cpp refused the input");
    }
}

int32_t guarded_tokenize(const llama_vocab *vocab, const char *text, int32_t length, bool special,
                         int32_t *tokens, int32_t capacity, int32_t *result) {
    return guarded(LRT_INVALID_ARGUMENT, result,
                   [&] { return llama_tokenize(vocab, text, length, tokens, capacity, special, special); });
}

int32_t guarded_detokenize(const llama_vocab *vocab, const int32_t *tokens, int32_t count, char *text,
                           int32_t capacity, int32_t *result) {
    return guarded(LRT_INVALID_ARGUMENT, result,
                   [&] { return llama_detokenize(vocab, tokens, count, text, capacity, false, true); });
}

int32_t guarded_decode(llama_context *context, llama_batch batch, int32_t *result) {
    return guarded(LRT_COMPUTE_FAILED, result, [&] { return llama_decode(context, batch); });
}
