// Upstream's test program, unchanged, but with seeded inputs and with what it prints kept.
#pragma once

// These come first, so that the macros below reach only upstream's own text.
#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <future>
#include <map>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <thread>

#include "ggml.h"

inline std::string printed;
inline std::atomic<unsigned> next_seed;

inline int keep_printed(const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printed += text;
    return 0;
}

namespace std {
struct seeded_device {
    unsigned operator()() { return mt19937(next_seed++)(); }
};
}  // namespace std

#define random_device seeded_device
// A generator that lasted would make a test's inputs depend on the tests before it.
#define thread_local
#define printf keep_printed
#define main upstream_main
#include "tests/test-backend-ops.cpp"
#undef main
#undef printf
#undef thread_local
#undef random_device
