/* The CPUs that count: those of the affinity mask, and those that a quota pays for. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cpus.h"

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

int allowed_cpus(void) {
    DWORD_PTR process, system;
    /* The masks cover one group of 64 CPUs, and a process that is not restricted may use them all. */
    if (GetProcessAffinityMask(GetCurrentProcess(), &process, &system) && process != system) {
        return __builtin_popcountll(process);
    }
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int cpu_quota(void) {
    enum { RATE_INFORMATION = 15, ENABLED = 1, HARD_CAP = 4, WHOLE_MACHINE = 10000 };
    struct {
        DWORD flags, rate;
    } control;
    if (!QueryInformationJobObject(NULL, (JOBOBJECTINFOCLASS)RATE_INFORMATION, &control, sizeof control, NULL)) return 0;
    if ((control.flags & (ENABLED | HARD_CAP)) != (ENABLED | HARD_CAP)) return 0;
    return (int)((control.rate * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) + WHOLE_MACHINE - 1) / WHOLE_MACHINE);
}

#elif defined(__APPLE__)
#include <unistd.h>

int allowed_cpus(void) { return (int)sysconf(_SC_NPROCESSORS_ONLN); }
int cpu_quota(void) { return 0; }

#else
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 4096 };

int allowed_cpus(void) {
    cpu_set_t allowed[8];
    return sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 0;
}

/* The file's first two numbers. One that is missing, or is the word "max", is 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[3 * LINE], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(text, sizeof text, file)) text[0] = '\0';
    if (file) fclose(file);
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int quota_in(const char *folder, bool version2) {
    long long quota[2], period[2];
    read_numbers(folder, version2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!version2) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (int)((quota[0] + quota[1] - 1) / quota[1]) : 0;
}

static bool lists_cpu(const char *controllers) {
    char list[LINE + 2];
    snprintf(list, sizeof list, ",%s,", controllers);
    return strstr(list, ",cpu,") != NULL;
}

/* Each line of the file is "NUMBER:CONTROLLERS:GROUP". Version 2 names no controller. */
static bool own_group(bool version2, char group[LINE]) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[LINE];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        found = rest && (version2 ? !controllers[0] : lists_cpu(controllers));
        if (found) strcpy(group, strsep(&rest, "\n"));
    }
    if (file) fclose(file);
    return found;
}

/* Of the process's group and of each one above it. A container's mount starts at its own group. */
static int quota_below(const char *mount, const char *mounted_group, bool version2) {
    char group[LINE], folder[2 * LINE];
    if (!own_group(version2, group)) return 0;
    size_t hidden = strcmp(mounted_group, "/") == 0 ? 0 : strlen(mounted_group);
    snprintf(folder, sizeof folder, "%s%s", mount, strncmp(group, mounted_group, hidden) == 0 ? group + hidden : "");
    int quota = 0;
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount); end = strrchr(folder, '/')) {
        *end = '\0';
        quota = fewer_cpus(quota, quota_in(folder, version2));
    }
    return quota;
}

int cpu_quota(void) {
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    char line[LINE], group[LINE], mount[LINE], type[16], options[LINE];
    int quota = 0;
    while (mounts && fgets(line, sizeof line, mounts)) {
        const char *tail = strstr(line, " - cgroup");
        if (!tail || sscanf(line, "%*s %*s %*s %s %s", group, mount) != 2) continue;
        if (sscanf(tail, " - %15s %*s %s", type, options) != 2) continue;
        bool version2 = strcmp(type, "cgroup2") == 0;
        if (version2 || lists_cpu(options)) quota = fewer_cpus(quota, quota_below(mount, group, version2));
    }
    if (mounts) fclose(mounts);
    return quota;
}
#endif
