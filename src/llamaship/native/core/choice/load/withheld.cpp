#include "load/withheld.hpp"

#include <atomic>
#include <map>

#include "ggml-backend-impl.h"
#include "ggml-impl.h"

namespace choice {

namespace {

struct Withheld {
    std::string reason;
    std::atomic<bool> logged{false};
};
// Never freed: a thread may still compute while the process ends.
auto &withheld_types = *new std::map<ggml_type, Withheld>;
auto &own_answers = *new std::map<ggml_backend_dev_t, bool (*)(ggml_backend_dev_t, const ggml_tensor *)>;

// llama.cpp leaves a tensor with the CPU if the GPU supports no operation on it.
bool supports_op(ggml_backend_dev_t device, const ggml_tensor *node) {
    for (const ggml_tensor *input : node->src) {
        auto found = input ? withheld_types.find(input->type) : withheld_types.end();
        if (found == withheld_types.end()) continue;
        if (!found->second.logged.exchange(true)) {
            ggml_log_internal(GGML_LOG_LEVEL_WARN, SHIP_RELEASE " computes with %s on the CPU, because %s\n",
                              ggml_type_name(input->type), found->second.reason.c_str());
        }
        return false;
    }
    return own_answers.at(device)(device, node);
}

}  // namespace

void withhold(const std::string &type, const std::string &reason) {
    for (int number = 0; number < GGML_TYPE_COUNT; number++) {
        const char *name = ggml_type_name(static_cast<ggml_type>(number));
        if (name && type == name) withheld_types[static_cast<ggml_type>(number)].reason = reason;
    }
    for (size_t index = 0; index < ggml_backend_dev_count(); index++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(index);
        if (ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_CPU || device->iface.supports_op == supports_op)
            continue;
        own_answers[device] = device->iface.supports_op;
        device->iface.supports_op = supports_op;
    }
}

const char *why_withheld(ggml_type type) {
    auto found = withheld_types.find(type);
    return found == withheld_types.end() ? nullptr : found->second.reason.c_str();
}

}  // namespace choice
