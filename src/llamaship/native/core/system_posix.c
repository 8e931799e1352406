#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#endif

#include "system.h"

bool is_absolute(const char *path) { return path[0] == '/'; }

int file_size(const char *path, uint64_t *size, bool *regular) {
    struct stat status;
    if (stat(path, &status) != 0) return -1;
    *size = (uint64_t)status.st_size;
    *regular = S_ISREG(status.st_mode);
    return 0;
}

void *library_open(const char *name, bool lasting) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | (lasting ? RTLD_NODELETE : 0));
}

void *library_symbol(void *library, const char *name) { return dlsym(library, name); }
void library_close(void *library) { dlclose(library); }

const char *library_error(void) {
    const char *error = dlerror();
    return error ? error : "";
}

const char *library_of(const void *address) {
    Dl_info home;
    return dladdr(address, &home) ? home.dli_fname : NULL;
}

enum { MOST_LIBRARIES = 2048 };

struct libraries {
    const char *names[MOST_LIBRARIES];
    size_t count;
};

static void note(struct libraries *loaded, const char *name) {
    if (name && name[0] && loaded->count < MOST_LIBRARIES) loaded->names[loaded->count++] = name;
}

#ifndef __APPLE__
static int note_object(struct dl_phdr_info *info, size_t size, void *loaded) {
    (void)size;
    note(loaded, info->dlpi_name);
    return 0;
}
#endif

void libraries_with(const char *symbol, void (*found)(const char *path)) {
    struct libraries loaded = {.count = 0};
#ifdef __APPLE__
    for (uint32_t i = 0; i < _dyld_image_count(); i++) note(&loaded, _dyld_get_image_name(i));
#else
    dl_iterate_phdr(note_object, &loaded);
#endif
    for (size_t i = 0; i < loaded.count; i++) {
        void *handle = dlopen(loaded.names[i], RTLD_NOW | RTLD_NOLOAD);
        if (!handle) continue;
        /* The library that holds it, as dlsym also looks in those that this one needs. */
        void *address = dlsym(handle, symbol);
        if (address) found(library_of(address));
        dlclose(handle);
    }
}

FILE *become_child(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifndef __APPLE__
    /* A hung child must not outlive its parent. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    FILE *output = fdopen(dup(STDOUT_FILENO), "wb");
    return dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ? NULL : output;
}

bool can_reserve(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

struct errand {
    void (*work)(void *);
    void *argument;
};

static void *run_errand(void *given) {
    const struct errand *errand = given;
    errand->work(errand->argument);
    return NULL;
}

bool run_on_stack(size_t bytes, void (*work)(void *), void *argument) {
    /* The C library's own stacks count against the machine's memory in full. */
    const size_t guard = 1 << 16;
    char *memory = mmap(NULL, guard + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) return false;
    struct errand errand = {work, argument};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const bool started = mprotect(memory, guard, PROT_NONE) == 0 &&
                         pthread_attr_setstack(&attributes, memory + guard, bytes) == 0 &&
                         pthread_create(&thread, &attributes, run_errand, &errand) == 0;
    pthread_attr_destroy(&attributes);
    if (started) pthread_join(thread, NULL);
    munmap(memory, guard + bytes);
    return started;
}
