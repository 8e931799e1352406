#pragma once

/* How many CPUs the calling thread may run on, or 0 if that is not known. */
int allowed_cpus(void);
/* How many CPUs' time a container or a job gives this process, rounded up; 0 if it has no quota. */
int cpu_quota(void);

/* The smaller of two such counts. */
static inline int fewer_cpus(int first, int second) { return !first || (second && second < first) ? second : first; }
