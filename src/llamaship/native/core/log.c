/* llama.cpp has one log callback for the process, and gives an error's cause only there. So the shim
 * listens, and passes on to a callback that the caller or another binding has given to llama.cpp. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "shim.h"

static _Thread_local char logged[1024];
static _Thread_local int32_t last_level = LRT_LOG_INFO;
static _Thread_local bool is_in_shim;
static _Thread_local bool is_passing_on;

struct listeners {
    /* Whether lrt_set_log_callback was called, even with NULL. */
    bool has_own;
    lrt_log_callback own;
    void *own_user;
    ggml_log_callback earlier;
    void *earlier_user;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct listeners listeners;

static int32_t level_of(enum ggml_log_level level) {
    switch (level) {
        case GGML_LOG_LEVEL_CONT:
            return last_level;
        case GGML_LOG_LEVEL_ERROR:
            return LRT_LOG_ERROR;
        case GGML_LOG_LEVEL_WARN:
            return LRT_LOG_WARNING;
        case GGML_LOG_LEVEL_DEBUG:
            return LRT_LOG_DEBUG;
        default:
            return LRT_LOG_INFO;
    }
}

static void on_log(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    /* The earlier callback may pass on to this one in its turn. */
    if (is_passing_on) return;
    last_level = level_of(level);
    if (last_level == LRT_LOG_ERROR) {
        const size_t used = strlen(logged);
        snprintf(logged + used, sizeof logged - used, "%s", text);
    }
    pthread_mutex_lock(&lock);
    const struct listeners now = listeners;
    pthread_mutex_unlock(&lock);
    if (now.earlier && !(now.has_own && is_in_shim)) {
        is_passing_on = true;
        now.earlier(level, text, now.earlier_user);
        is_passing_on = false;
    } else if (now.own) {
        now.own(last_level, text, now.own_user);
    }
}

void listen_to_log(void) {
    logged[0] = '\0';
    pthread_mutex_lock(&lock);
    ggml_log_callback current = NULL;
    void *user = NULL;
    upstream_log_callback(&current, &user);
    if (current != on_log) {
        listeners.earlier = current;
        listeners.earlier_user = user;
        llama_log_set(on_log, NULL);
    }
    pthread_mutex_unlock(&lock);
}

void mark_shim_call(bool is_under_way) { is_in_shim = is_under_way; }

const char *logged_errors(void) {
    size_t length = strlen(logged);
    while (length > 0 && logged[length - 1] == '\n') logged[--length] = '\0';
    return length > 0 ? logged : "llama.cpp logged no cause";
}

void lrt_set_log_callback(lrt_log_callback callback, void *user) {
    listen_to_log();
    pthread_mutex_lock(&lock);
    listeners.has_own = true;
    listeners.own = callback;
    listeners.own_user = user;
    pthread_mutex_unlock(&lock);
}

void quieten_log(void) {
    /* A commit that cannot tell who listens would lose the callback of a binding that has loaded a module. */
    if (ggml_backend_reg_count() == 0) listen_to_log();
}
