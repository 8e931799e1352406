// Starts one of upstream's tools with the modules that libggml chooses:
//     [--options JSON | --cpu MODULE] TOOL [ARGUMENT]...
// The options are those of lrt_choose. The gate names a module, in place of a choice.
#include <cstdio>
#include <map>
#include <string>

#include "llama.h"
#include "lrt.h"

int ship_server(int, char **);
int ship_cli(int, char **);
int ship_bench(int, char **);
int ship_quantize(int, char **);

namespace {

int refuse(int status, const char *message) {
    std::fprintf(stderr, "%s\n", message);
    return status;
}

int32_t tell(const char *notice, void *) {
    if (notice) std::fprintf(stderr, "%s\n", notice);
    return 0;
}

}  // namespace

int main(int count, char **arguments) {
    const std::map<std::string, int (*)(int, char **)> tools = {
        {"server", ship_server}, {"cli", ship_cli}, {"bench", ship_bench}, {"quantize", ship_quantize}};
    const std::string option = count > 2 && arguments[1][0] == '-' ? arguments[1] : "";
    const int at = option.empty() ? 1 : 3;
    const bool is_known = option.empty() || option == "--options" || option == "--cpu";
    if (!is_known || at >= count || !tools.count(arguments[at])) {
        return refuse(2, "name a tool: server, cli, bench or quantize");
    }
    const char *value = option.empty() ? nullptr : arguments[2];
    const int32_t status = option == "--cpu" ? lrt_load_module(value) : lrt_choose(value, tell, nullptr, nullptr);
    if (status != LRT_OK) return refuse(1, lrt_last_error());
    llama_log_set(nullptr, nullptr);
    // It loads nothing more, and logs the choice's warnings.
    ggml_backend_load_all();
    const auto tool = tools.at(arguments[at]);
    std::string title = std::string("llama-") + arguments[at];
    arguments[at] = title.data();
    return tool(count - at, arguments + at);
}
