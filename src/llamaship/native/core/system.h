/* What differs between Windows and the rest. Paths are UTF-8 on Windows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* MinGW's `printf` means the dialect of Windows 95, and `gnu_printf` the Universal CRT's. */
#ifdef _WIN32
#define PRINTF_LIKE(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#endif

bool is_absolute(const char *path);
/* Returns 0, or -1 with errno set. */
int file_size(const char *path, uint64_t *size, bool *regular);

/* A `lasting` library is never unloaded. */
void *library_open(const char *name, bool lasting);
void *library_symbol(void *library, const char *name);
void library_close(void *library);
/* Of this thread's last failure. */
const char *library_error(void);
/* The file that holds the address, or NULL. The text lasts until the next call. */
const char *library_of(const void *address);
/* Calls `found` with the file of each loaded library that has the symbol. */
void libraries_with(const char *symbol, void (*found)(const char *path));

/* Runs the work to its end on a thread whose stack has room for so many bytes. Only the part that it
 * touches takes memory. Returns false if there is no such thread to be had. */
bool run_on_stack(size_t bytes, void (*work)(void *), void *argument);

/* For the runner: no core file or dialog on a crash, and binary standard streams. Returns the old
 * standard output, or NULL; whatever a module prints then goes to standard error. */
FILE *become_child(void);
bool can_reserve(size_t bytes);
