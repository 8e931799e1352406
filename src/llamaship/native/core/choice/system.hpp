// What the choice needs of the OS beyond ../system.h.
#pragma once

#include "common.hpp"

namespace choice {

std::optional<Text> find_variable(const Text &name);
// Without a value, it is unset.
void set_variable(const Text &name, const std::optional<Text> &value);
// Each as NAME=value.
Texts environment();
long process_id();
void sleep_for(int milliseconds);
// In nanoseconds since 1970, as Python's os.stat gives it.
int64_t modified(const Text &path);

struct Finished {
    Text output, errors;
    bool timed_out = false;
    // As Python's subprocess gives it: negative for a signal.
    int64_t status = 0;
};
// Throws an Error if the program cannot start.
Finished run_program(const Text &program, const Texts &environment, const Text &input, double seconds);
Text describe_exit(int64_t status);

// The same lock as the Python loader's _locking.py takes. It lasts until the file is closed.
bool try_lock(FILE *file);

}  // namespace choice
