// What the choice needs of the OS beyond ../system.h.
#pragma once

#include <functional>

#include "common.hpp"

namespace choice {

std::optional<Text> find_variable(const Text &name);
// Without a value, it is unset.
void set_variable(const Text &name, const std::optional<Text> &value);
// Sets variables for as long as it lives.
class Variables {
   public:
    explicit Variables(const std::map<Text, Text> &values) {
        for (auto &[name, value] : values) {
            before[name] = find_variable(name);
            set_variable(name, value);
        }
    }
    Variables(const Variables &) = delete;
    ~Variables() {
        for (auto &[name, value] : before) set_variable(name, value);
    }

   private:
    std::map<Text, std::optional<Text>> before;
};
// Each as NAME=value.
Texts environment();
// The path of the library of that name in this process, or nothing.
Text loaded_library(const Text &name);
long process_id();
// The kernel's version. Empty on Windows, where a driver's update changes the file that we open.
Text kernel_release();
void sleep_for(int milliseconds);
// In nanoseconds since 1970, as Python's os.stat gives it.
int64_t modified(const Text &path);

struct Finished {
    Text output, errors;
    bool timed_out = false;
    // As Python's subprocess gives it: negative for a signal.
    int64_t status = 0;
};
// Is called again and again on the thread that waits.
using Meanwhile = std::function<void()>;
// Throws an Error if the program cannot start.
Finished run_program(const Text &program, const Texts &environment, const Text &input, double seconds, const Meanwhile &meanwhile);
Text describe_exit(int64_t status);

// The same lock as the Python loader's _locking.py takes. It lasts until the file is closed.
bool try_lock(FILE *file);

}  // namespace choice
