/* Preloaded. Some instructions of the module start with int3, and the file in TRAP_TABLE has two bytes for
 * each address: the one that belongs there, and whether it was reached. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static unsigned char (*table)[2];

static void reached(int number, siginfo_t *details, void *context) {
    unsigned char *code = (unsigned char *)--((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    Dl_info module;
    if (!dladdr(code, &module)) abort();
    unsigned char *entry = table[code - (unsigned char *)module.dli_fbase];
    mprotect((void *)((uintptr_t)code & ~4095ul), 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    *code = entry[0];
    entry[1] = 1;
}

__attribute__((constructor)) static void start(void) {
    int file = open(getenv("TRAP_TABLE"), O_RDWR);
    table = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = reached, .sa_flags = SA_SIGINFO}, NULL);
}
