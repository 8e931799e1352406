// Loads the modules that the loader chose, or else libggml's own choice, and starts one of upstream's
// tools:  [--cpu MODULE [--library FILE]... [--device N]... [--gpu MODULE]] TOOL [ARGUMENT]...
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "llama.h"
#include "lrt.h"
extern "C" {
#include "system.h"
}

int ship_server(int, char **), ship_cli(int, char **), ship_bench(int, char **), ship_quantize(int, char **);

static int refuse(int status, const char *message) {
    std::fprintf(stderr, "%s\n", message);
    return status;
}

int main(int count, char **arguments) {
    std::vector<int32_t> devices;
    int at = 1;
    for (; at + 1 < count && arguments[at][0] == '-'; at += 2) {
        const std::string option = arguments[at];
        const char *value = arguments[at + 1];
        if (option == "--cpu") {
            if (lrt_load_module(value) != LRT_OK) return refuse(1, lrt_last_error());
        } else if (option == "--library") {
            if (!library_open(value, true)) return refuse(1, library_error());
        } else if (option == "--device") {
            devices.push_back(std::atoi(value));
        } else if (option == "--gpu") {
            if (lrt_load_gpu_module(value, devices.data(), static_cast<int64_t>(devices.size())) != LRT_OK) {
                return refuse(1, lrt_last_error());
            }
        } else {
            break;
        }
    }
    const std::string name = at < count ? arguments[at] : "";
    const auto tool = name == "server"     ? ship_server
                      : name == "cli"      ? ship_cli
                      : name == "bench"    ? ship_bench
                      : name == "quantize" ? ship_quantize
                                           : nullptr;
    if (!tool) return refuse(2, "name a tool: server, cli, bench or quantize");
    llama_log_set(nullptr, nullptr);
    // If the loader has chosen, this does nothing.
    ggml_backend_load_all();
    if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) return 1;
    std::string title = "llama-" + name;
    arguments[at] = &title[0];
    return tool(count - at, arguments + at);
}
