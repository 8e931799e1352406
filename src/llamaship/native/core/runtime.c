/* Process-wide state: errors, the log and modules. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "loading.h"
#include "observer.h"
#include "shim.h"

static _Thread_local char last_error[2048];
static _Thread_local char logged[1024];
static _Thread_local int32_t last_level = LRT_LOG_INFO;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static lrt_log_callback log_callback;
static void *log_user;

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

void forget_logged_errors(void) { logged[0] = '\0'; }

const char *logged_errors(void) {
    size_t length = strlen(logged);
    while (length > 0 && logged[length - 1] == '\n') logged[--length] = '\0';
    return length > 0 ? logged : "llama.cpp logged no cause";
}

static void on_log(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level != GGML_LOG_LEVEL_CONT) {
        last_level = level == GGML_LOG_LEVEL_ERROR   ? LRT_LOG_ERROR
                     : level == GGML_LOG_LEVEL_WARN  ? LRT_LOG_WARNING
                     : level == GGML_LOG_LEVEL_DEBUG ? LRT_LOG_DEBUG
                                                     : LRT_LOG_INFO;
    }
    if (last_level == LRT_LOG_ERROR) {
        size_t used = strlen(logged);
        snprintf(logged + used, sizeof logged - used, "%s", text);
    }
    pthread_mutex_lock(&log_lock);
    lrt_log_callback callback = log_callback;
    void *user = log_user;
    pthread_mutex_unlock(&log_lock);
    if (callback) callback(last_level, text, user);
}

int32_t lrt_abi_version(void) { return 4; }
const char *lrt_commit(void) { return LRT_COMMIT; }
const char *lrt_last_error(void) { return last_error; }

void lrt_set_log_callback(lrt_log_callback callback, void *user) {
    pthread_mutex_lock(&log_lock);
    log_callback = callback;
    log_user = user;
    pthread_mutex_unlock(&log_lock);
    llama_log_set(on_log, NULL);
}

static int32_t loaded(const char *problem) {
    if (problem) return fail(LRT_MODULE_FAILED, "%s%s%s", problem, logged[0] ? ": " : "", logged[0] ? logged_errors() : "");
    /* Only now: with no backend registered, this would make a choice of its own. */
    llama_backend_init();
    return LRT_OK;
}

static void before_loading(void) {
    /* The shim is quiet by default, but a callback that the caller gave to llama.cpp itself stays. */
    if (ggml_backend_reg_count() == 0 && upstream_logs_by_default()) llama_log_set(on_log, NULL);
    forget_logged_errors();
}

static int32_t load(const char *path, const int32_t *devices, int64_t count) {
    if (!is_absolute(path)) return fail(LRT_INVALID_ARGUMENT, "the module path %s is not absolute", path);
    before_loading();
    return loaded(lrt_private_register(path, devices, count));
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

int32_t lrt_load_cpu(void) {
    before_loading();
    return loaded(lrt_private_load_cpu());
}

void lrt_private_withhold(const char *type, const char *reason) { lrt_private_withhold_type(type, reason); }

const char *lrt_cpu_variant(void) { return lrt_private_cpu_variant(); }
const char *lrt_cpu_rejections(void) { return lrt_private_cpu_rejections(); }

int32_t check_cpu_module(void) {
    if (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) return LRT_OK;
    return fail(LRT_MODULE_FAILED, "no CPU module is loaded; call lrt_load_cpu first");
}
