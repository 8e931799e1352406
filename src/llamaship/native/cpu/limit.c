/* The CPU backend's call of ggml_graph_plan comes here, and gets no more threads than there are CPUs. */
#include <stdlib.h>

#include "../cpus.h"
#include "threads.h"

/* A container's quota can change, but reading it takes longer than a small graph does. */
static int recent_quota(void) {
    enum { MICROSECONDS_KEPT = 2000000 };
    static _Atomic int64_t expires;
    static atomic_int quota;
    int64_t now = ggml_time_us();
    if (now >= atomic_load(&expires)) {
        atomic_store(&quota, cpu_quota());
        atomic_store(&expires, now + MICROSECONDS_KEPT);
    }
    return atomic_load(&quota);
}

static int thread_limit(struct ggml_threadpool *pool) {
    const char *setting = getenv(SHIP_THREAD_LIMIT);
    if (setting && atoi(setting) > 0) return atoi(setting);
    /* A pool that was given CPUs may have pinned this thread to just one of them. */
    return fewer_cpus(pool && ship_has_own_cpus(pool) ? 0 : allowed_cpus(), recent_quota());
}

struct ggml_cplan ship_graph_plan(const struct ggml_cgraph *graph, int threads, struct ggml_threadpool *pool) {
    return ggml_graph_plan(graph, threads > 1 ? fewer_cpus(threads, thread_limit(pool)) : threads, pool);
}
