/* Process-wide state: errors, the log and modules. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "shim.h"

static _Thread_local char last_error[2048];
static _Thread_local char logged[1024];
static _Thread_local int32_t last_level = LRT_LOG_INFO;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t module_lock = PTHREAD_MUTEX_INITIALIZER;
static lrt_log_callback log_callback;
static void *log_user;

int32_t fail(int32_t code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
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

int32_t lrt_abi_version(void) { return 3; }
const char *lrt_commit(void) { return LRT_COMMIT; }
const char *lrt_last_error(void) { return last_error; }

void lrt_set_log_callback(lrt_log_callback callback, void *user) {
    pthread_mutex_lock(&log_lock);
    log_callback = callback;
    log_user = user;
    pthread_mutex_unlock(&log_lock);
    llama_log_set(on_log, NULL);
}

static int32_t register_module(const char *path) {
    if (ggml_backend_reg_count() == 0) llama_log_set(on_log, NULL);
    forget_logged_errors();
    if (!ggml_backend_load(path)) {
        return fail(LRT_MODULE_FAILED, "ggml refused the module %s%s%s", path,
                    logged[0] ? ": " : ", which needs instructions that this CPU lacks",
                    logged[0] ? logged_errors() : "");
    }
    /* Only now: with no backend registered, this would search the current directory for one. */
    llama_backend_init();
    return LRT_OK;
}

/* Not by CUDA_VISIBLE_DEVICES: that would hide cards from PyTorch and from child processes too, and
 * does nothing once the driver has started. */
static int32_t register_devices(const char *path, void *handle, const int32_t *devices, int64_t count) {
    ggml_backend_reg_t (*start)(void);
    *(void **)&start = library_symbol(handle, "ggml_backend_init");
    forget_logged_errors();
    ggml_backend_reg_t backend = start ? start() : NULL;
    int64_t available = backend ? (int64_t)ggml_backend_reg_dev_count(backend) : 0;
    if (available == 0) return fail(LRT_MODULE_FAILED, "%s finds no device: %s", path, logged_errors());
    for (int64_t i = 0; i < count; i++) {
        if (devices[i] < 0 || devices[i] >= available) {
            return fail(LRT_MODULE_FAILED, "%s has no device %d", path, devices[i]);
        }
        for (int64_t j = 0; j < i; j++) REQUIRE(devices[j] != devices[i]);
    }
    if (count == 0 || count == available) return register_module(path);
    for (int64_t i = 0; i < count; i++) {
        ggml_backend_device_register(ggml_backend_reg_dev_get(backend, (size_t)devices[i]));
    }
    return LRT_OK;
}

static int32_t load(const char *path, bool gpu, const int32_t *devices, int64_t count) {
    if (!is_absolute(path)) return fail(LRT_INVALID_ARGUMENT, "the module path %s is not absolute", path);
    /* A driver that has started may call back into the module at any time. */
    void *handle = library_open(path, gpu);
    if (!handle) return fail(LRT_MODULE_FAILED, "cannot open the module: %s", library_error());
    const char *commit = library_symbol(handle, "lrt_module_commit");
    int32_t status;
    if (commit && strcmp(commit, LRT_COMMIT) != 0) {
        status = fail(LRT_MODULE_FAILED, "%s was built from llama.cpp %.40s, but the core from %s", path,
                      commit, LRT_COMMIT);
    } else {
        pthread_mutex_lock(&module_lock);
        status = gpu ? register_devices(path, handle, devices, count) : register_module(path);
        pthread_mutex_unlock(&module_lock);
    }
    library_close(handle);
    return status;
}

int32_t lrt_load_module(const char *path) {
    REQUIRE(path != NULL);
    return load(path, false, NULL, 0);
}

int32_t lrt_load_gpu_module(const char *path, const int32_t *devices, int64_t count) {
    REQUIRE(path != NULL && count >= 0 && (devices != NULL || count == 0));
    TRY(check_cpu_module());
    return load(path, true, devices, count);
}

int32_t check_cpu_module(void) {
    if (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) return LRT_OK;
    return fail(LRT_MODULE_FAILED, "no CPU module is loaded; call lrt_load_cpu first");
}
