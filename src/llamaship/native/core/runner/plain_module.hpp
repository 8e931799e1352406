// A CPU module to compare with. It is not registered, so no model sees it.
#pragma once

#include "answer.hpp"
#include "ggml-backend.h"

#include <thread>

inline void *symbol_in(const std::string &file, const char *name) {
    void *library = library_open(file.c_str(), true);
    void *symbol = library ? library_symbol(library, name) : nullptr;
    if (!symbol) throw choice::Error("cannot open " + file + ": " + library_error());
    return symbol;
}

inline void *function_of(ggml_backend_t backend, const char *name) {
    return ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(ggml_backend_get_device(backend)), name);
}

// With 0, it gets a thread for each CPU.
inline ggml_backend_t with_threads(ggml_backend_t backend, int threads) {
    auto set_threads = reinterpret_cast<ggml_backend_set_n_threads_t>(function_of(backend, "ggml_backend_set_n_threads"));
    set_threads(backend, threads ? threads : std::max(1u, std::thread::hardware_concurrency()));
    return backend;
}

inline ggml_backend_t plain_backend(const std::string &module, int threads) {
    auto init = reinterpret_cast<ggml_backend_reg_t (*)()>(symbol_in(module, "ggml_backend_init"));
    return with_threads(ggml_backend_dev_init(ggml_backend_reg_dev_get(init(), 0), nullptr), threads);
}
