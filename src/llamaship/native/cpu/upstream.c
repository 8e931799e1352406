/* Compiles upstream's ggml-cpu.c, unchanged, so that waiting.c can take over its two busy loops. */

/* A weak definition gives way to ours, for the calls inside that file too. */
struct ggml_threadpool;
__attribute__((weak)) void ggml_barrier(struct ggml_threadpool *pool);

/* Its definition is written with (void) and keeps its body. Each call, written with (), is ours. */
#define ggml_thread_cpu_relax(...) RELAX_##__VA_ARGS__
#define RELAX_void upstream_pause(void)
#define RELAX_ ship_idle()
void ship_idle(void);

#include "ggml-cpu/ggml-cpu.c"
#include "threads.h"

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
