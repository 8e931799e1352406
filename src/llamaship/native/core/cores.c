/* How many threads generate fastest. Every thread waits for the slowest at each step, so one on an
 * efficiency core, or a second one on a core, holds the others up. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../cpus.h"
#include "cores.h"

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <stdlib.h>
#include <windows.h>

int fast_cores(void) {
    DWORD length = 0;
    GetLogicalProcessorInformationEx(RelationProcessorCore, NULL, &length);
    char *list = malloc(length);
    int count = 0, best = 0;
    if (!list || !GetLogicalProcessorInformationEx(RelationProcessorCore, (void *)list, &length)) length = 0;
    for (DWORD at = 0; at < length;) {
        const SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *core = (void *)(list + at);
        /* EfficiencyClass, which older headers do not name. A higher one is faster. */
        const int speed = ((const BYTE *)&core->Processor)[1];
        if (speed > best) count = 0, best = speed;
        count += speed == best;
        at += core->Size;
    }
    free(list);
    return fewer_cpus(count, allowed_cpus());
}

#elif defined(__APPLE__)
#include <sys/sysctl.h>

int fast_cores(void) {
    int count = 0;
    size_t size = sizeof count;
    if (sysctlbyname("hw.perflevel0.physicalcpu", &count, &size, NULL, 0) != 0) sysctlbyname("hw.physicalcpu", &count, &size, NULL, 0);
    return count;
}

#else
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>

/* The number that one of a CPU's files starts with. */
static long number_of(int cpu, const char *name, long otherwise) {
    char path[128];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/%s", cpu, name);
    FILE *file = fopen(path, "re");
    long number;
    if (!file || fscanf(file, "%ld", &number) != 1) number = otherwise;
    if (file) fclose(file);
    return number;
}

/* Intel's efficiency cores are in a list such as 8-15,20. */
static bool is_atom(int cpu) {
    FILE *file = fopen("/sys/devices/cpu_atom/cpus", "re");
    bool found = false;
    for (int first, last; file && !found && fscanf(file, "%d", &first) == 1; fgetc(file)) {
        if (fscanf(file, "-%d", &last) != 1) last = first;
        found = first <= cpu && cpu <= last;
    }
    if (file) fclose(file);
    return found;
}

/* On ARM the fastest core has 1024, a middling one over half of that, and a little one less. */
static bool is_slow(int cpu) { return is_atom(cpu) || number_of(cpu, "cpu_capacity", 1024) <= 512; }

int fast_cores(void) {
    cpu_set_t allowed[8], cores[2][8] = {0};
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0) return 0;
    for (int cpu = 0; cpu < 8 * (int)sizeof allowed; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof allowed, allowed)) continue;
        /* A core goes by its first hardware thread. */
        const long core = number_of(cpu, "topology/thread_siblings_list", cpu);
        const bool slow = is_slow(cpu);
        CPU_SET_S(core, sizeof allowed, cores[slow]);
    }
    const int fast = CPU_COUNT_S(sizeof allowed, cores[0]);
    return fast ? fast : CPU_COUNT_S(sizeof allowed, cores[1]);
}
#endif

int default_threads(void) {
    /* Below the first, any further thread helps. Past the second, memory sets the speed. */
    enum { FEWEST = 4, MOST = 16 };
    const int cores = fewer_cpus(fast_cores(), MOST);
    return fewer_cpus(cores < FEWEST ? FEWEST : cores, fewer_cpus(allowed_cpus(), cpu_quota()));
}
