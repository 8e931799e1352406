/* The shim's errors, and its ways into libggml's choice. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "loading.h"
#include "observer.h"
#include "shim.h"

static _Thread_local char last_error[2048];

/* A message quotes a model's metadata, and goes to a terminal. */
static void keep_as_text(const char *message) {
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)message; *at && length + 5 < sizeof last_error; at++) {
        const bool is_wide_control = at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
        if (is_wide_control) at++;
        if (is_wide_control || *at == 0x7F || (*at < ' ' && *at != '\n')) {
            length += (size_t)snprintf(last_error + length, sizeof last_error - length, "\\x%02x", *at);
        } else {
            last_error[length++] = (char)*at;
        }
    }
    last_error[length] = '\0';
}

int32_t fail(int32_t code, const char *format, ...) {
    char message[sizeof last_error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    keep_as_text(message);
    return code;
}

int32_t lrt_abi_version(void) { return 5; }
const char *lrt_commit(void) { return LRT_COMMIT; }
const char *lrt_last_error(void) { return last_error; }

int32_t check_cpu_module(void) {
    if (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) return LRT_OK;
    return fail(LRT_MODULE_FAILED, "no CPU module is loaded; call lrt_load_cpu first");
}

/* Unless ours was opened first, the dynamic linker takes any libllama.so that was loaded by that name. */
static int32_t check_own_llama(void) {
#ifdef __linux__
    const char *file = library_of((const void *)llama_model_quantize_default_params);
    char own[4096];
    snprintf(own, sizeof own, "%s/libllama.so", lrt_private_folder());
    struct stat found;
    struct stat wanted;
    if (file && stat(file, &found) == 0 && stat(own, &wanted) == 0 && found.st_ino != wanted.st_ino) {
        return fail(LRT_MODULE_FAILED, "this process has %s already; open %s by its path before the shim", file, own);
    }
#endif
    return LRT_OK;
}

/* With no backend registered, llama.cpp would make a choice of its own. */
static void start_llama(void) {
    if (ggml_backend_reg_count() > 0) llama_backend_init();
}

int32_t lrt_choose(const char *options, lrt_wait_callback waiting, void *user, const char **report) {
    if (report) *report = "null";
    TRY(check_own_llama());
    quieten_log();
    struct lrt_answer answer;
    const int32_t status = lrt_private_choose(options ? options : "{\"format_version\": 1}", waiting, user, &answer);
    if (report) *report = answer.text;
    start_llama();
    return status == LRT_OK ? LRT_OK : fail(status, "%s", answer.error);
}

int32_t lrt_load_cpu(void) { return lrt_choose("{\"format_version\": 1, \"cpu_only\": true}", NULL, NULL, NULL); }

const char *lrt_cpu_variant(void) { return lrt_private_cpu_variant(); }
const char *lrt_cpu_rejections(void) { return lrt_private_cpu_rejections(); }

static int32_t load(const char *path, const int32_t *devices, int64_t count) {
    if (!is_absolute(path)) return fail(LRT_INVALID_ARGUMENT, "the module path %s is not absolute", path);
    TRY(check_own_llama());
    quieten_log();
    const char *problem = lrt_private_register(path, devices, count);
    if (problem) return fail(LRT_MODULE_FAILED, "%s", problem);
    start_llama();
    return LRT_OK;
}

int32_t lrt_load_module(const char *path) {
    REQUIRE(path != NULL);
    return load(path, NULL, 0);
}

int32_t lrt_load_gpu_module(const char *path, const int32_t *devices, int64_t count) {
    static const int32_t all[1];
    REQUIRE(path != NULL && count >= 0 && (devices != NULL || count == 0));
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < i; j++) REQUIRE(devices[j] != devices[i]);
    }
    TRY(check_cpu_module());
    return load(path, count ? devices : all, count);
}

int32_t lrt_private_run_steps(const char *steps, int64_t length, int64_t count, double seconds,
                              lrt_wait_callback waiting, const char **text, int64_t *text_length) {
    struct lrt_answer answer;
    const int32_t status = lrt_private_run(steps, length, count, seconds, waiting, &answer);
    *text = answer.text;
    *text_length = answer.length;
    return status == LRT_OK ? LRT_OK : fail(status, "%s", answer.error);
}
