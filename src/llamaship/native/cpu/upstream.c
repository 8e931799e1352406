/* Compiles upstream's ggml-cpu.c, unchanged, so that waiting.c can take over its two busy loops, and
 * so that a pool makes do with the threads that it can get. */

/* A weak definition gives way to ours, for the calls inside that file too. */
struct ggml_threadpool;
__attribute__((weak)) void ggml_barrier(struct ggml_threadpool *pool);

/* Its definition is written with (void) and keeps its body. Each call, written with (), is ours. */
#define ggml_thread_cpu_relax(...) RELAX_##__VA_ARGS__
#define RELAX_void upstream_pause(void)
#define RELAX_ ship_idle()
void ship_idle(void);

#ifndef _WIN32
#include <pthread.h>
static int start_worker(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *worker);
#define pthread_create start_worker
#endif

#include "ggml-cpu/ggml-cpu.c"
#include "threads.h"

#ifndef _WIN32
#undef pthread_create

/* Upstream aborts where a limit on the user's processes leaves no room for a thread. */
static int start_worker(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *worker) {
    const struct ggml_compute_state *state = worker;
#ifdef GGML_THREADPOOL_N_THREADS_MASK
    int *size = &state->threadpool->n_threads;
#else
    int *size = &state->threadpool->n_threads_max;
#endif
    if (state->ith < *size && pthread_create(thread, attributes, work, worker) != 0) *size = state->ith;
    return 0;
}
#endif

struct barrier ship_barrier_of(struct ggml_threadpool *pool) {
#ifdef GGML_THREADPOOL_N_THREADS_MASK
    int threads = atomic_load_explicit(&pool->n_graph, memory_order_relaxed) & GGML_THREADPOOL_N_THREADS_MASK;
#else
    int threads = atomic_load_explicit(&pool->n_threads_cur, memory_order_relaxed);
#endif
    return (struct barrier){threads, &pool->n_barrier, &pool->n_barrier_passed};
}

bool ship_has_own_cpus(struct ggml_threadpool *pool) { return ggml_thread_cpumask_is_valid(pool->workers[0].cpumask); }

void ship_pause(void) { upstream_pause(); }
