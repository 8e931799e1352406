#include <crt_externs.h>
#include <sys/stat.h>
#include <sys/sysctl.h>

#include "system/files.hpp"
#include "system/macos/program_sdk.h"

namespace choice {

std::vector<std::string> environment() {
    std::vector<std::string> entries;
    for (char **entry = *_NSGetEnviron(); entry && *entry; entry++) entries.emplace_back(*entry);
    return entries;
}

std::string own_libc() { return ""; }

std::string sysctl_value(const std::string &name) {
    std::string value(256, '\0');
    size_t length = value.size();
    if (sysctlbyname(name.c_str(), value.data(), &length, nullptr, 0) != 0) return "";
    // So a number that is 0 counts as absent.
    return value.erase(value.find_last_not_of('\0') + 1);
}

std::optional<int> program_sdk() { return sdk_of(_NSGetMachExecuteHeader()); }

// No module for macOS needs a library that does not ship with it or with the system.
std::vector<std::string> library_path() { return {}; }

std::string loaded_library(const std::string &) { return ""; }

// dyld binds each call to the library that was linked.
void *open_module_file(const std::string &path, bool is_lasting) { return library_open(path.c_str(), is_lasting); }

std::string soname_of(const std::string &) { return ""; }

std::string user_caches() { return variable("HOME").empty() ? "" : variable("HOME") + "/Library/Caches"; }

int64_t modified(const std::string &path) {
    struct stat status = {};
    stat(path.c_str(), &status);
    return status.st_mtimespec.tv_sec * int64_t{1000000000} + status.st_mtimespec.tv_nsec;
}

std::vector<std::vector<std::string>> ways_to_start(const std::string &program) { return {{program}}; }

}  // namespace choice
