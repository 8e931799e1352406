#include "test/selftest.hpp"

#include "answer.hpp"

// For the gate, which holds the data that ships to each module.
// Data: JSON with `data_file`, `cpu_module`, `gpu_steps` and `seconds`. Replies with `problem` and `wrong`.
int32_t selftest(const request *request) {
    using namespace choice;
    return answer(request, [](const std::string &data) {
        const Json asked = parse(data);
        Selftest selftest;
        require(asked, "data_file", selftest.data_file);
        require(asked, "cpu_module", selftest.cpu_module);
        require(asked, "gpu_steps", selftest.gpu_steps);
        require(asked, "seconds", selftest.seconds);
        const Installation installation(lrt_private_folder(), {});
        Runner runner(installation.rules, installation.path(installation.core.runner), {});
        const Verdict verdict = run_selftest(runner, selftest);
        return dump({{"problem", or_null(verdict.problem)}, {"wrong", verdict.kind == Verdict::Kind::wrong}});
    });
}
