#include "modules.hpp"

#include <cstring>
#include <memory>

#include "ggml-backend.h"
#include "installation.hpp"
#include "system.hpp"

#ifdef __APPLE__
#include <crt_externs.h>

#include "program_sdk.h"
#endif

namespace choice {

using Library = std::unique_ptr<void, void (*)(void *)>;

// Opening a truncated library is a bus error. Its section table, at its end, must be there.
static bool is_truncated(const Text &path) {
    uint64_t header[6], size;
    bool regular;
    FILE *file = ggml_fopen(path.c_str(), "rb");
    if (!file) return false;
    bool is_elf = fread(header, sizeof header, 1, file) == 1 && memcmp(header, "\177ELF", 4) == 0;
    fclose(file);
    return is_elf && ::file_size(path.c_str(), &size, &regular) == 0 && header[5] > size;
}

static Library open_module(const Text &path, bool lasting) {
    if (is_truncated(path)) throw Error(path + " is truncated");
    Library library(library_open(path.c_str(), lasting), library_close);
    if (!library) throw Error(Text("cannot open the module: ") + library_error());
    auto commit = static_cast<const char *>(library_symbol(library.get(), "lrt_module_commit"));
    if (commit && strcmp(commit, LRT_COMMIT) != 0) {
        throw Error(path + " was built from llama.cpp " + Text(commit, strnlen(commit, 40)) + ", but the core from " LRT_COMMIT);
    }
    if (!library_symbol(library.get(), "ggml_backend_init")) throw Error("ggml refused the module " + path + ": it has no ggml_backend_init");
    return library;
}

static void hand_to_ggml(const Text &path) {
    if (!ggml_backend_load(path.c_str())) throw Error("ggml refused the module " + path + ", which needs instructions that this CPU lacks");
}

void register_module(const Text &path) {
    Library library = open_module(path, false);
    hand_to_ggml(path);
}

// The self-test cannot find what these prevent, because the runner is another program.
static std::map<Text, Text> switches_for_this_program() {
    std::map<Text, Text> needed;
#ifdef __APPLE__
    const Rules rules = Layout().rules();
    for (auto &backend : rules["backends"]) {
        for (auto &least : backend.at("old_sdk_switches").items()) {
            if (sdk_of(_NSGetMachExecuteHeader()) < least.value().get<int>()) needed[least.key()] = "1";
        }
    }
#endif
    return needed;
}

// Not by CUDA_VISIBLE_DEVICES: that would hide cards from PyTorch and from child processes too, and
// does nothing once the driver has started.
void register_gpu_module(const Text &path, const std::vector<int32_t> &devices) {
    Variables switches(switches_for_this_program());
    // A driver that has started may call back into the module at any time.
    Library library = open_module(path, true);
    ggml_backend_reg_t backend = reinterpret_cast<ggml_backend_reg_t (*)()>(library_symbol(library.get(), "ggml_backend_init"))();
    size_t available = backend ? ggml_backend_reg_dev_count(backend) : 0;
    if (available == 0) throw Error(path + " finds no device");
    for (int32_t device : devices) {
        if (device < 0 || static_cast<size_t>(device) >= available) throw Error(path + " has no device " + std::to_string(device));
    }
    if (devices.empty() || devices.size() == available) return hand_to_ggml(path);
    for (int32_t device : devices) ggml_backend_device_register(ggml_backend_reg_dev_get(backend, device));
}

}  // namespace choice
