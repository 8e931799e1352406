#define WIN32_LEAN_AND_MEAN
#define PSAPI_VERSION 2
#include <windows.h>

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <psapi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "system.h"

enum { LONGEST_PATH = 32768, MOST_LIBRARIES = 2048 };

static bool is_slash(char c) { return c == '/' || c == '\\'; }

bool is_absolute(const char *path) {
    return is_slash(path[0]) || (path[0] && path[1] == ':' && is_slash(path[2]));
}

static bool widen(const char *text, wchar_t wide[LONGEST_PATH]) {
    return MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, LONGEST_PATH) > 0;
}

int file_size(const char *path, uint64_t *size, bool *regular) {
    wchar_t wide[LONGEST_PATH];
    struct _stat64 status;
    errno = ENAMETOOLONG;
    if (!widen(path, wide) || _wstat64(wide, &status) != 0) return -1;
    *size = (uint64_t)status.st_size;
    *regular = (status.st_mode & _S_IFMT) == _S_IFREG;
    return 0;
}

static _Thread_local char error[1024];

static void *or_note(void *result, const char *name) {
    if (result) return result;
    DWORD code = GetLastError();
    snprintf(error, sizeof error, "%.900s: %s (Windows error %lu)", name,
             code == ERROR_MOD_NOT_FOUND ? "No such file, or it needs a DLL that is missing" : "cannot be used", code);
    return NULL;
}

/* Neither the current directory nor PATH is searched. */
void *library_open(const char *name, bool lasting) {
    wchar_t wide[LONGEST_PATH], full[LONGEST_PATH];
    HMODULE library = NULL;
    if (!widen(name, wide)) return or_note(NULL, name);
    if (!is_absolute(name)) {
        library = LoadLibraryExW(wide, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    } else if (GetFullPathNameW(wide, LONGEST_PATH, full, NULL)) {
        library = LoadLibraryExW(full, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    }
    if (library && lasting) {
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)library,
                           &library);
    }
    return or_note(library, name);
}

void *library_symbol(void *library, const char *name) { return or_note((void *)GetProcAddress(library, name), name); }
void library_close(void *library) { FreeLibrary(library); }
const char *library_error(void) { return error; }

const char *library_of(const void *address) {
    static char path[3 * LONGEST_PATH];
    wchar_t wide[LONGEST_PATH];
    HMODULE library;
    DWORD how = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    bool known = GetModuleHandleExW(how, address, &library) && GetModuleFileNameW(library, wide, LONGEST_PATH) &&
                 WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, NULL, NULL);
    return known ? path : NULL;
}

void libraries_with(const char *symbol, void (*found)(const char *path)) {
    HMODULE loaded[MOST_LIBRARIES];
    DWORD bytes = 0;
    EnumProcessModules(GetCurrentProcess(), loaded, sizeof loaded, &bytes);
    for (size_t i = 0; i < bytes / sizeof *loaded && i < MOST_LIBRARIES; i++) {
        if (GetProcAddress(loaded[i], symbol)) found(library_of(loaded[i]));
    }
}

static LONG WINAPI end_at_once(EXCEPTION_POINTERS *crash) {
    TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

FILE *become_child(void) {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    SetUnhandledExceptionFilter(end_at_once);
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
    FILE *output = _fdopen(_dup(1), "wb");
    return _dup2(2, 1) < 0 ? NULL : output;
}

bool can_reserve(size_t bytes) {
    void *memory = VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return memory && VirtualFree(memory, 0, MEM_RELEASE);
}

struct errand {
    void (*work)(void *);
    void *argument;
};

static DWORD WINAPI run_errand(void *given) {
    const struct errand *errand = given;
    errand->work(errand->argument);
    return 0;
}

bool run_on_stack(size_t bytes, void (*work)(void *), void *argument) {
    struct errand errand = {work, argument};
    HANDLE thread = CreateThread(NULL, bytes, run_errand, &errand, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!thread) return false;
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
    return true;
}
