#include "load/modules.hpp"

#include <cstring>

#include "find/installation.hpp"
#include "ggml-backend.h"
#include "system/files.hpp"

namespace choice {

namespace {

using Library = std::unique_ptr<void, void (*)(void *)>;

// Taken when the library is loaded: its path may be relative, and the program may change folder.
// Links stay unresolved, as an installer may link each wheel's files from a folder of its own.
const std::string OWN_FOLDER = [] {
    const char *library = library_of(&OWN_FOLDER);
    std::error_code ignored;
    return library ? fs::absolute(path_of(library), ignored).parent_path().u8string() : "";
}();

// Opening a truncated library is a bus error. Its section table, at its end, must be there.
bool is_truncated(const std::string &path) {
    struct {
        char identity[40];
        uint64_t section_table;
    } header = {};
    const OpenFile file = open_file(path, "rb");
    if (!file || fread(&header, sizeof header, 1, file.get()) != 1) return false;
    return memcmp(header.identity, "\177ELF", 4) == 0 && header.section_table > size_of(path);
}

Library open_module(const std::string &path, bool is_lasting) {
    if (is_truncated(path)) throw Error(path + " is truncated");
    Library library(open_module_file(path, is_lasting), library_close);
    if (!library) throw Error(std::string("cannot open the module: ") + library_error());
    const auto *commit = static_cast<const char *>(library_symbol(library.get(), "lrt_module_commit"));
    if (commit && strcmp(commit, LRT_COMMIT) != 0) {
        const std::string theirs(commit, strnlen(commit, sizeof LRT_COMMIT));
        throw Error(path + " was built from llama.cpp " + theirs + ", but the core from " LRT_COMMIT);
    }
    if (!library_symbol(library.get(), "ggml_backend_init")) {
        throw Error("ggml refused the module " + path + ": it has no ggml_backend_init");
    }
    return library;
}

void hand_to_ggml(const std::string &path) {
    if (ggml_backend_load(path.c_str())) return;
    throw Error("ggml refused the module " + path + ", which needs instructions that this CPU lacks");
}

// The self-test cannot find what these prevent, because the runner is another program.
std::map<std::string, std::string> switches_for_this_program() {
    std::map<std::string, std::string> needed;
    const std::optional<int> sdk = program_sdk();
    if (!sdk) return needed;
    for (const Backend &backend : read_rules(folder_around(OWN_FOLDER)).backends) {
        for (const auto &[name, least_sdk] : backend.old_sdk_switches) {
            if (*sdk < least_sdk) needed[name] = "1";
        }
    }
    return needed;
}

}  // namespace

const std::string &own_folder() { return OWN_FOLDER; }

void register_module(const std::string &path) {
    const Library library = open_module(path, false);
    hand_to_ggml(path);
}

// Not by CUDA_VISIBLE_DEVICES: that would hide cards from PyTorch and from child processes too, and
// does nothing once the driver has started.
void register_gpu_module(const std::string &path, const std::vector<int32_t> &devices) {
    const Variables switches(switches_for_this_program());
    // A driver that has started may call back into the module at any time.
    const Library library = open_module(path, true);
    const auto start = reinterpret_cast<ggml_backend_reg_t (*)()>(library_symbol(library.get(), "ggml_backend_init"));
    ggml_backend_reg_t backend = start();
    const size_t available = backend ? ggml_backend_reg_dev_count(backend) : 0;
    if (available == 0) throw Error(path + " finds no device");
    for (const int32_t device : devices) {
        if (static_cast<size_t>(device) >= available) throw Error(path + " has no device " + std::to_string(device));
    }
    if (devices.empty() || devices.size() == available) return hand_to_ggml(path);
    for (const int32_t device : devices) ggml_backend_device_register(ggml_backend_reg_dev_get(backend, device));
}

}  // namespace choice
