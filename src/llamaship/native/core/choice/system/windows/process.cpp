#include <io.h>
#include <sys/locking.h>

#include "system/windows/wide.hpp"

namespace choice {

// Not the C library's copy, which misses what Go or .NET has set since the start.
std::optional<std::string> find_variable(const std::string &name) {
    std::wstring value(GetEnvironmentVariableW(wide(name).c_str(), nullptr, 0), L'\0');
    if (value.empty()) return std::nullopt;
    value.resize(GetEnvironmentVariableW(wide(name).c_str(), value.data(), value.size()));
    return narrow(value);
}

void set_variable(const std::string &name, const std::optional<std::string> &value) {
    _wputenv_s(wide(name).c_str(), wide(value.value_or("")).c_str());
}

std::vector<std::string> environment() {
    std::vector<std::string> entries;
    wchar_t *block = GetEnvironmentStringsW();
    for (wchar_t *entry = block; entry && *entry; entry += wcslen(entry) + 1) entries.push_back(narrow(entry));
    FreeEnvironmentStringsW(block);
    return entries;
}

std::string own_libc() { return ""; }

std::string kernel_release() { return ""; }

std::string sysctl_value(const std::string &) { return ""; }

std::optional<int> program_sdk() { return std::nullopt; }

std::vector<std::string> library_path() { return split(variable("PATH"), ';'); }

std::string loaded_library(const std::string &name) {
    const HMODULE library = GetModuleHandleW(wide(name).c_str());
    if (!library) return "";
    std::wstring path(32768, L'\0');
    path.resize(GetModuleFileNameW(library, path.data(), path.size()));
    return narrow(path);
}

// Windows binds each call to the library that was linked.
void *open_module_file(const std::string &path, bool is_lasting) { return library_open(path.c_str(), is_lasting); }

std::string soname_of(const std::string &) { return ""; }

std::string user_caches() { return variable("LOCALAPPDATA"); }

std::string private_folder(const std::string &, bool) { return ""; }

bool is_writable(const std::string &folder) { return exists(folder); }

int64_t modified(const std::string &path) {
    const int64_t from_1601_to_1970 = 116444736000000000;
    WIN32_FILE_ATTRIBUTE_DATA data;
    if (!GetFileAttributesExW(wide(path).c_str(), GetFileExInfoStandard, &data)) return 0;
    const int64_t ticks = int64_t{data.ftLastWriteTime.dwHighDateTime} << 32 | data.ftLastWriteTime.dwLowDateTime;
    return (ticks - from_1601_to_1970) * 100;
}

bool try_lock(FILE *file) { return _locking(_fileno(file), _LK_NBLCK, 1) == 0 || errno != EACCES; }

void unlock(FILE *file) { _locking(_fileno(file), _LK_UNLCK, 1); }

long process_id() { return GetCurrentProcessId(); }

void sleep_for(int milliseconds) { Sleep(milliseconds); }

void after_fork(void (*)()) {}

std::vector<std::vector<std::string>> ways_to_start(const std::string &program) { return {{program}}; }

}  // namespace choice
