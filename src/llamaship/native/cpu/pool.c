/* Without OpenMP, ggml starts and ends its threads for each token, unless the caller brings a pool.
 * Few bindings do. The CPU backend's call of ggml_graph_compute comes here, and is lent one. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "ggml-cpu.h"

struct pool {
    struct ggml_threadpool *threads;
    int count;
};

/* Whoever finds it taken makes another, so that callers never wait for each other. */
static _Atomic(struct pool *) spare;

/* A forked child has the pool's memory but not its threads, and would wait for them for ever. */
static void forget(void) { atomic_store(&spare, NULL); }

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget); }

static void discard(struct pool *pool) {
    if (pool) ggml_threadpool_free(pool->threads);
    free(pool);
}

static struct pool *borrow(int count) {
    struct pool *pool = atomic_exchange(&spare, NULL);
    if (pool && pool->count == count) return pool;
    discard(pool);
    if (!(pool = malloc(sizeof *pool))) return NULL;
    struct ggml_threadpool_params params = ggml_threadpool_params_default(count);
    /* A few milliseconds of spinning bridge the gap between two tokens. Then the threads sleep. */
    params.poll = 1;
    *pool = (struct pool){ggml_threadpool_new(&params), count};
    return pool;
}

enum ggml_status ship_graph_compute(struct ggml_cgraph *graph, struct ggml_cplan *plan) {
    struct pool *pool = plan->threadpool || plan->n_threads < 2 ? NULL : borrow(plan->n_threads);
    if (!pool) return ggml_graph_compute(graph, plan);
    struct ggml_cplan lent = *plan;
    lent.threadpool = pool->threads;
    enum ggml_status status = ggml_graph_compute(graph, &lent);
    discard(atomic_exchange(&spare, pool));
    return status;
}
