// The choice for a machine that is only described, so that it can be compared with Python's.
#include "answer.hpp"
#include "choice/evaluator.hpp"
#include "choice/host.hpp"

using namespace choice;

// Data: JSON with `host`, `cpus`, `gpus`, `forced_cpu`, `forced_gpu`, `tuned`, `broken` and `failed`.
int32_t evaluate(const request *request) {
    return answer(request, [](const Text &data) {
        static const Rules rules = Layout().rules();
        const Json asked = Json::parse(data);
        const Json host = asked.contains("host") ? asked["host"] : describe_host(rules);
        CpuChoice cpu = choose_cpu(rules, host, asked.at("cpus"), text_of(asked, "forced_cpu"), asked.at("broken"), text_of(asked, "tuned"));
        GpuChoice gpu = choose_gpu(rules, host, asked.at("gpus"), text_of(asked, "forced_gpu"), asked.at("failed"));
        return dump({{"host", host}, {"usable", cpu.usable}, {"cpu_rejected", cpu.rejected},
                     {"gpu", gpu.gpu}, {"cards", gpu.cards}, {"gpu_rejected", gpu.rejected}});
    });
}
