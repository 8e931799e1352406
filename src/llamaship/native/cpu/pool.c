/* Without OpenMP, ggml starts and ends its threads for each token, unless the caller brings a pool.
 * Few bindings do. The CPU backend's call of ggml_graph_compute comes here, and is lent one. */
#include <pthread.h>
#include <signal.h>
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

static void discard(struct pool *pool) {
    if (pool) ggml_threadpool_free(pool->threads);
    free(pool);
}

/* A process whose own threads all leave by pthread_exit ends only once ours have gone too. */
static pthread_key_t has_borrowed;

static void on_leaving(void *unused) {
    (void)unused;
    discard(atomic_exchange(&spare, NULL));
}

__attribute__((constructor)) static void watch_threads(void) {
    pthread_atfork(NULL, NULL, forget);
    pthread_key_create(&has_borrowed, on_leaving);
}

/* They outlive the call, and must not take a signal that the program means to wait for later. */
static struct ggml_threadpool *start_threads(int count) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    /* A crash still reaches the program's handler. */
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    struct ggml_threadpool_params params = ggml_threadpool_params_default(count);
    /* A few milliseconds of spinning bridge the gap between two tokens. Then the threads sleep. */
    params.poll = 1;
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    struct ggml_threadpool *threads = ggml_threadpool_new(&params);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return threads;
}

static struct pool *borrow(int count) {
    pthread_setspecific(has_borrowed, &spare);
    struct pool *pool = atomic_exchange(&spare, NULL);
    if (pool && pool->count == count) return pool;
    discard(pool);
    pool = malloc(sizeof *pool);
    if (pool) *pool = (struct pool){start_threads(count), count};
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
