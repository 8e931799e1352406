#include "load/session.hpp"

#include "detect/cpu.hpp"
#include "detect/signs.hpp"

namespace choice {

Session::Session(const std::string &libraries, const Options &options, const Waiting &waiting)
    : options(options),
      installation(libraries, options.packages),
      rules(installation.rules),
      runner(rules, installation.path(installation.core.runner), waiting),
      host(describe_host(rules, own_probe())),
      tuning(read_tuning(installation.core, host)) {
    host.gpu_signs = gpu_signs(rules);
    cpus.variants = options.cpu_variants.value_or(installation.cpus);
    cpus.tuned = tuning.cpu;
    gpus.variants = options.gpu_variants.value_or(installation.gpus);
}

void Session::prepare() {
    settings = read_settings(options);
    cpus.forced = settings.cpu;
    gpus.forced = settings.gpu;
    const std::string other_core = "was tested with another build of the core; reinstall both";
    for (const CpuVariant &variant : installation.cpus) {
        if (variant.module.core != installation.core.core) cpus.broken[variant.name] = other_core;
    }
    for (const GpuVariant &variant : installation.gpus) {
        if (variant.module.core != installation.core.core) gpus.failed[variant.name][EVERY_CARD] = other_core;
    }
}

}  // namespace choice
