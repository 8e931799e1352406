#pragma once

/* Of the CPUs that this thread may run on: how many cores, without efficiency cores; 0 if not known. */
int fast_cores(void);
int default_threads(void);
