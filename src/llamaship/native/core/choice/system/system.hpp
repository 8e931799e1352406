// What the choice needs of the OS. Each system's folder, with posix/ where it applies, defines all of it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>

#include "records/text.hpp"

namespace choice {

std::optional<std::string> find_variable(const std::string &name);
// Without a value, it is unset.
void set_variable(const std::string &name, const std::optional<std::string> &value);
// Each as NAME=value.
std::vector<std::string> environment();

// Such as "glibc 2.36". Empty outside Linux.
std::string own_libc();
// The kernel's version. Empty on Windows, where a driver's update changes the file that we open.
std::string kernel_release();
// Empty for a name that the system does not have, and outside macOS.
std::string sysctl_value(const std::string &name);
// The major version of the SDK that the program was linked with, on macOS.
std::optional<int> program_sdk();

// The folders in which the dynamic linker was told to look.
std::vector<std::string> library_path();
// The path of the library of that name in this process, or nothing.
std::string loaded_library(const std::string &name);
// The name by which other libraries ask for the one in that file. Empty outside Linux.
std::string soname_of(const std::string &path);
// As library_open, but no other package's ggml in this process captures the module's calls.
void *open_module_file(const std::string &path, bool is_lasting);

// The user's folder for caches. It may be empty or relative.
std::string user_caches();
// A folder of that name in the temporary one. Empty unless it is there and is this user's alone.
std::string private_folder(const std::string &name, bool may_create);
bool is_writable(const std::string &folder);
// In nanoseconds since 1970.
int64_t modified(const std::string &path);
bool try_lock(FILE *file);
void unlock(FILE *file);

long process_id();
void sleep_for(int milliseconds);
// Has a forked child call the function first.
void after_fork(void (*reset)());

enum class End {
    exited,
    crashed,
    // By the user, a closed terminal or a sandbox.
    interrupted,
    // By a limit on memory, time, processes or files.
    out_of_resources,
    timed_out,
    could_not_start,
};

struct Finished {
    End end = End::exited;
    // In words, such as "exit status 1".
    std::string how;
    std::string output;
    std::string errors;
};

struct Program {
    std::vector<std::string> command;
    std::vector<std::string> environment;
    std::string input;
    double seconds = 0;
};

// `meanwhile` is called again and again on this thread. If it throws, the program is ended.
Finished run_program(const Program &program, const std::function<void()> &meanwhile);
// The commands that may start one of our programs, in the order in which to try them.
std::vector<std::vector<std::string>> ways_to_start(const std::string &program);

}  // namespace choice
