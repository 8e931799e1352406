// Keeps upstream's calls from ending the process: by an exception, an assertion, a stack that is too
// small, or an exit that destroys what another thread is using.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

#include "shim.h"

extern "C" {
#include "observer.h"
}

namespace {

std::atomic<int> calls;
std::atomic<bool> exiting;
thread_local bool ends_the_process;

// The process is about to end, and this thread with it.
void halt_if_exiting() {
    if (!is_exiting(nullptr)) return;
    calls--;
    for (;;) sleep(1);
}

struct Call {
    Call() {
        calls++;
        mark_shim_call(true);
        halt_if_exiting();
    }
    ~Call() {
        halt_if_exiting();
        mark_shim_call(false);
        calls--;
    }
};

// Windows has ended the other threads before it runs such a handler.
void wait_for_calls_at_exit() {
#ifndef _WIN32
    // Handlers run from the last to the first, so this one comes before the destructors of what exists by now.
    atexit([] {
        ends_the_process = true;
        if (exiting.exchange(true)) return;
        enum { MOST_MILLISECONDS = 10000 };
        for (int waited = 0; calls > 0 && waited < MOST_MILLISECONDS; waited++) usleep(1000);
    });
    pthread_atfork(nullptr, nullptr, [] { calls = 0; });
#endif
}

thread_local bool may_throw;
ggml_abort_callback_t earlier_callback;

void on_assertion(const char *message) {
    if (may_throw) throw std::runtime_error(message);
    if (earlier_callback) earlier_callback(message);
    else fprintf(stderr, "%s\n", message);
}

// While it lives, this thread's failed assertions are exceptions. No other thread may be waiting for it.
struct Throwing {
    Throwing() {
        [[maybe_unused]] static const bool installed = (earlier_callback = ggml_set_abort_callback(on_assertion), true);
        may_throw = true;
    }
    ~Throwing() { may_throw = false; }
};

int32_t guarded(int32_t code, const std::function<void()> &action) {
    Call call;
    try {
        action();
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

int32_t asserted(int32_t code, const std::function<void()> &action) {
    Throwing throwing;
    return guarded(code, action);
}

// Upstream's time for them grows with the square of their number.
int32_t check_markers(const llama_vocab *vocab, std::string_view text) {
    enum { MOST = 20000 };
    size_t count = 0;
    for (llama_token token = 0; text.size() > MOST && token < llama_vocab_n_tokens(vocab); token++) {
        const std::string_view marker = llama_vocab_is_control(vocab, token) ? llama_vocab_get_text(vocab, token) : "";
        for (size_t at = 0; !marker.empty() && (at = text.find(marker, at)) != text.npos; at += marker.size()) count++;
    }
    return count <= MOST ? LRT_OK : fail(LRT_INVALID_ARGUMENT, "the text has more than %d special markers", MOST);
}

int32_t on_stack_of(size_t bytes, const std::function<int32_t()> &action) {
    struct Work {
        const std::function<int32_t()> &action;
        int32_t status;
        std::string message;
    } work = {action, LRT_OK, ""};
    auto run = [](void *given) {
        Work &work = *static_cast<Work *>(given);
        work.status = work.action();
        work.message = lrt_last_error();
    };
    if (!run_on_stack(bytes, run, &work)) {
        return fail(LRT_OUT_OF_MEMORY, "the limits of this process leave no room for a thread to split this text on");
    }
    return work.status == LRT_OK ? LRT_OK : fail(work.status, "%s", work.message.c_str());
}

}  // namespace

bool is_exiting(void *) { return exiting && !ends_the_process; }

int32_t lrt_private_fail_assertion() {
    return asserted(LRT_MODEL_INVALID, [] { GGML_ABORT("on purpose"); });
}

int32_t guarded_header(const char *path, gguf_context **header) {
    return asserted(LRT_MODEL_INVALID, [&] { *header = gguf_init_from_file(path, {true, nullptr}); });
}

int32_t guarded_load(const char *path, llama_model_params params, llama_model **weights) {
    [[maybe_unused]] static const bool watching = (wait_for_calls_at_exit(), true);
    return asserted(LRT_MODEL_INVALID, [&] { *weights = llama_model_load_from_file(path, params); });
}

int32_t guarded_context(llama_model *weights, llama_context_params params, llama_context **context) {
    const int32_t status = asserted(LRT_MODEL_INVALID, [&] { *context = llama_init_from_model(weights, params); });
    [[maybe_unused]] static const bool watching = (wait_for_calls_at_exit(), true);
    return status;
}

int32_t guarded_tokenize(const llama_vocab *vocab, const char *text, int32_t length, bool add_start, bool read_markers,
                         int32_t *tokens, int32_t capacity, int32_t *result) {
    if (read_markers) TRY(check_markers(vocab, {text, static_cast<size_t>(length)}));
    // Some tokenisers use std::regex, which calls itself for each character of a match. One match may be
    // the whole text.
    enum : size_t { STACK_A_BYTE = 2048, MEGABYTE = 1 << 20 };
    return on_stack_of((static_cast<size_t>(length) * STACK_A_BYTE / MEGABYTE + 8) * MEGABYTE, [&] {
        return asserted(LRT_INVALID_ARGUMENT, [&] {
            *result = llama_tokenize(vocab, text, length, tokens, capacity, add_start, read_markers);
        });
    });
}

int32_t guarded_detokenize(const llama_vocab *vocab, const int32_t *tokens, int32_t count, char *text,
                           int32_t capacity, int32_t *result) {
    return asserted(LRT_INVALID_ARGUMENT, [&] { *result = llama_detokenize(vocab, tokens, count, text, capacity, false, true); });
}

int32_t guarded_piece(const llama_vocab *vocab, llama_token token, char *text, int32_t capacity, int32_t *result) {
    return asserted(LRT_COMPUTE_FAILED, [&] { *result = llama_token_to_piece(vocab, token, text, capacity, 0, false); });
}

int32_t guarded_decode(llama_context *context, llama_batch batch, int32_t *result) {
    const int32_t status = guarded(LRT_COMPUTE_FAILED, [&] { *result = llama_decode(context, batch); });
    [[maybe_unused]] static const bool watching = (wait_for_calls_at_exit(), true);
    return status;
}
