/* ggml's barrier spins until the last thread arrives. If that thread has no CPU, each of a token's
 * hundreds of barriers costs a time slice. This one spins, then gives way, and then sleeps. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>

#include "threads.h"

/* In microseconds. */
enum {
    /* Most waits on an idle machine end within this. */
    SPINNING = 8,
    /* Up to here a thread offers its CPU to others, and spins on if nobody takes it. */
    GIVING_WAY = 2000,
    /* An offer that took this much longer than the quickest was taken. */
    TAKEN = 2,
    /* One that took this long went to a thread that keeps a CPU for its whole time slice. */
    KEPT = 500,
    /* If that happens often, threads sleep without spinning for this long. A sleeper gets its CPU
     * back when it is woken, but one that gave way waits for the end of the time slice. */
    CROWDED = 200000,
};
/* Often means 8 times in a row, or in the long run more than once in 16 waits. */
enum { DEBT_OF_A_KEPT_OFFER = 16, MOST_DEBT = 8 * DEBT_OF_A_KEPT_OFFER };
enum { PAUSES_A_LOOK = 32, PAUSES_AN_OFFER = 256 };

/* For the sleepers of all pools. One that is woken in vain goes back to sleep. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t alarm_clock = PTHREAD_COND_INITIALIZER;
static atomic_int sleepers;
static _Atomic int64_t crowded_until;

/* How a thread's offers of its CPU have gone. */
struct offers {
    /* What the call itself costs, which in a sandbox is several microseconds. */
    int64_t quickest;
    bool last_was_taken;
    int debt;
};

#ifndef _WIN32
/* A forked child has none of the threads that slept, or held the lock. */
static void forget(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    alarm_clock = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    atomic_store(&sleepers, 0);
}

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget); }
#endif

static bool spin(atomic_int *passed, int before) {
    for (int i = 0; i < PAUSES_A_LOOK; i++) {
        if (atomic_load_explicit(passed, memory_order_acquire) != before) return true;
        ship_pause();
    }
    return false;
}

static void give_way(struct offers *offers, int64_t now) {
    sched_yield();
    int64_t took = ggml_time_us() - now;
    if (took < offers->quickest) offers->quickest = took;
    offers->last_was_taken = took > offers->quickest + TAKEN;
    if (took > KEPT) offers->debt += DEBT_OF_A_KEPT_OFFER;
    if (offers->debt > MOST_DEBT) {
        offers->debt = MOST_DEBT;
        atomic_store_explicit(&crowded_until, now + CROWDED, memory_order_relaxed);
    }
}

static bool is_crowded(int64_t now) { return now < atomic_load_explicit(&crowded_until, memory_order_relaxed); }

/* Returns whether the others arrived while this thread stayed awake. */
static bool wait_awake(atomic_int *passed, int before) {
    static _Thread_local struct offers offers = {.quickest = SPINNING};
    int64_t start = ggml_time_us();
    if (offers.debt > 0 && !is_crowded(start)) offers.debt--;
    for (int64_t now = start; now - start <= GIVING_WAY && !is_crowded(now); now = ggml_time_us()) {
        /* Spinning only delays a thread that wants this CPU, and it may be the one that is awaited. */
        if (offers.last_was_taken || now - start >= SPINNING) give_way(&offers, now);
        if (spin(passed, before)) return true;
    }
    return spin(passed, before);
}

void ggml_barrier(struct ggml_threadpool *pool) {
    struct barrier barrier = ship_barrier_of(pool);
    if (barrier.threads == 1) return;
    int before = atomic_load_explicit(barrier.passed, memory_order_relaxed);
    if (atomic_fetch_add(barrier.arrived, 1) == barrier.threads - 1) {
        atomic_store_explicit(barrier.arrived, 0, memory_order_relaxed);
        atomic_fetch_add(barrier.passed, 1);
        /* Either this sees a sleeper, or that sleeper sees the count before it sleeps. */
        if (atomic_load(&sleepers) > 0) {
            pthread_mutex_lock(&lock);
            pthread_mutex_unlock(&lock);
            pthread_cond_broadcast(&alarm_clock);
        }
    } else if (!wait_awake(barrier.passed, before)) {
        pthread_mutex_lock(&lock);
        atomic_fetch_add(&sleepers, 1);
        while (atomic_load(barrier.passed) == before) pthread_cond_wait(&alarm_clock, &lock);
        atomic_fetch_sub(&sleepers, 1);
        pthread_mutex_unlock(&lock);
    }
}

void ship_idle(void) {
    static _Thread_local unsigned pauses;
    if (++pauses % PAUSES_AN_OFFER == 0) sched_yield();
    ship_pause();
}
