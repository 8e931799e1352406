/* What our files of a CPU module share. None of it is exported. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "ggml-cpu.h"

#ifndef _WIN32
#pragma GCC visibility push(hidden)
#endif

struct barrier {
    int threads;
    /* How many have arrived, and how many times all have. */
    atomic_int *arrived, *passed;
};

/* From upstream.c, which can see inside a pool. */
struct barrier ship_barrier_of(struct ggml_threadpool *pool);
bool ship_has_own_cpus(struct ggml_threadpool *pool);
void ship_pause(void);

/* For upstream's loop in which a thread waits for the next graph. */
void ship_idle(void);

#ifndef _WIN32
#pragma GCC visibility pop
#endif
