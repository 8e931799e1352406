#pragma once

#include <stdint.h>

#pragma GCC visibility push(default)

/* Fills out with EAX, EBX, ECX and EDX. */
void lrt_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
/* The register state that the OS saves, or 0 where XSAVE is off and XGETBV would fault. */
uint32_t lrt_xcr0(void);
/* Linux kills a process that uses AMX tiles without having asked. */
int32_t lrt_request_amx(void);

#pragma GCC visibility pop
