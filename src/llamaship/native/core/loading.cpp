// Part of libggml. Every binding reaches ggml_backend_load_all or ggml_backend_load_all_from_path.
// Upstream's are compiled under other names, and these choose as the Python loader does.
#include "loading.h"

#include <mutex>

#include "choice/damage.hpp"
#include "choice/gpus.hpp"
#include "choice/host.hpp"
#include "choice/modules.hpp"
#include "choice/stored.hpp"
#include "choice/withheld.hpp"
#include "ggml-backend.h"
#include "ggml-impl.h"

using namespace choice;

namespace {

// Recursive, as a log callback may ask for the backends again.
std::recursive_mutex lock;
bool choosing = false;
// What the last choice loaded, and a line for each variant that it could not use.
Text cpu_variant, cpu_rejections;
bool gpu_is_settled = false;
// The last thing that was logged. llama.cpp asks again whenever it finds no backend.
Text last_message;

ggml_backend_dev_t cpu_device() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

void log_once(ggml_log_level level, Text message) {
    std::replace(message.begin(), message.end(), '\n', ' ');
    if (message != last_message) ggml_log_internal(level, "%s %s\n", SHIP_RELEASE, message.c_str());
    last_message = message;
}

// Why not to use a module that the CPU can run. Empty if there is no reason.
Text doubt(const Installation &installation, const Json &host, const Json &module, bool may_test) {
    const Rules &rules = installation.rules;
    const Text name = module.at("name");
    bool tried = module.at("status") == "passed" || module.at("status") == "emulated";
    bool suspect = is_suspect(rules, name);
    if (tried && !suspect) return "";
    if (may_test) return cpu_objection(installation, host, module);
    if (suspect) return "has failed a self-test on this machine (`" SHIP_RELEASE " selftest --reset` forgets that)";
    if (rules.forced("CPU") == name) return "";
    return "has never been run; if `" SHIP_RELEASE " selftest` passes, set " + text_of(rules.data, "prefix") + "_CPU=" + name;
}

// The module reads this setting, and has no way to refuse a wrong one.
void check_thread_limit(const Rules &rules) {
    const Text text = rules.forced("THREAD_LIMIT");
    if (text.empty()) return;
    const size_t start = text.find_first_not_of('0');
    const bool is_number = text.find_first_not_of("0123456789") == Text::npos;
    if (is_number && start != Text::npos && text.size() - start <= 4) return;
    throw Error(rules.say("bad_thread_limit", {{"value", "'" + text + "'"}}));
}

// Returns the better variants that did not work, each with its reason.
Texts load_cpu(const Installation &installation, const Json &host, bool may_test) {
    const Rules &rules = installation.rules;
    const Text forced = rules.forced("CPU");
    const Text tuned = text_of(tuning(installation, host), "cpu");
    Reasons broken;
    for (auto &module : installation.modules) {
        if (module.at("core") != installation.core.at("core")) broken[module.at("name")] = rules.say("other_core");
    }
    cpu_variant = cpu_rejections = "";
    gpu_is_settled = false;
    // A mistake in this setting is not to be taken for a variant's.
    if (may_test) selftest_seconds(rules, false);
    check_thread_limit(rules);
    for (auto &name : choose_cpu(rules, host, installation.modules, forced, broken, tuned).usable) {
        const Json &module = named(installation.modules, name);
        try {
            Text reason = doubt(installation, host, module, may_test);
            if (reason.empty()) {
                register_module(installation.file_of(module));
                cpu_variant = name;
                break;
            }
            broken[name] = reason;
        } catch (const Error &error) {
            broken[name] = rules.say("did_not_load", {{"problem", error.what()}});
        }
    }
    Reasons rejected = choose_cpu(rules, host, installation.modules, forced, broken, tuned).rejected;
    Texts better;
    bool above_chosen = true;
    for (const Json *module : cpu_order(host, installation.modules, tuned)) {
        Text name = module->at("name");
        above_chosen &= name != cpu_variant;
        if (rejected.count(name)) cpu_rejections += name + " " + rejected[name] + "\n";
        if (above_chosen && broken.count(name)) better.push_back(name + " " + broken[name]);
    }
    if (!cpu_variant.empty()) return forced.empty() ? better : Texts{};
    if (!forced.empty() && named(installation.modules, forced).is_null()) {
        throw Error(text_of(rules.data, "prefix") + "_CPU is " + forced + ", which is not installed");
    }
    if (installation.modules.empty()) throw Error(installation.layout.libraries() + " has no CPU module");
    throw Error("no installed variant can be used on this machine:\n" + join(split(cpu_rejections, '\n'), ";\n"));
}

void load_all() {
    // A CPU module that was not our choice means that the caller chooses, as the Python loader does.
    if (cpu_device() && (cpu_variant.empty() || gpu_is_settled)) return;
    Installation installation;
    Json host = describe_host(installation.rules);
    Texts remarks;
    if (!cpu_device()) {
        Texts failures = load_cpu(installation, host, true);
        if (!failures.empty()) remarks.push_back("uses " + cpu_variant + ", because " + with_damage(join(failures, "; ")) + ".");
    }
    try {
        Text remark = Gpus(installation, host).load(named(installation.modules, cpu_variant));
        if (!remark.empty()) remarks.push_back(remark);
    } catch (...) {
        // Whoever forces a GPU would rather have no model than a slow one.
        ggml_backend_unload(ggml_backend_dev_backend_reg(cpu_device()));
        throw;
    }
    gpu_is_settled = true;
    if (!remarks.empty()) log_once(GGML_LOG_LEVEL_WARN, join(remarks, " It "));
    // Upstream's way to add a backend of one's own. A relative path would lead into the current folder.
    Text extra = variable("GGML_BACKEND_PATH");
    if (is_absolute(extra.c_str())) ggml_backend_load(extra.c_str());
}

// No exception leaves for C. Returns its message.
template <typename Action>
const char *guarded(Action action) {
    static thread_local char message[4096];
    std::lock_guard<std::recursive_mutex> held(lock);
    if (choosing) return nullptr;
    choosing = true;
    message[0] = '\0';
    try {
        action();
    } catch (const Json::exception &error) {
        snprintf(message, sizeof message, "a file of the runtime is damaged (%s). Reinstall it.", error.what());
    } catch (const std::exception &error) {
        snprintf(message, sizeof message, "%s", error.what());
    }
    choosing = false;
    return message[0] ? message : nullptr;
}

}  // namespace

void ggml_backend_load_all() {
    std::lock_guard<std::recursive_mutex> held(lock);
    if (const char *problem = guarded(load_all)) guarded([&, text = Text(problem)] { log_once(GGML_LOG_LEVEL_ERROR, "has no device: " + with_damage(text)); });
}

// The modules are always those beside this library: others were not built or tested for it.
void ggml_backend_load_all_from_path(const char *) { ggml_backend_load_all(); }

const char *lrt_private_register(const char *path, const int32_t *devices, int64_t count) {
    return guarded([&] { devices ? register_gpu_module(path, {devices, devices + count}) : register_module(path); });
}

const char *lrt_private_load_cpu() {
    return guarded([] {
        if (cpu_device()) return;
        Installation installation;
        try {
            load_cpu(installation, describe_host(installation.rules), false);
        } catch (const Error &error) {
            throw Error(with_damage(error.what()));
        }
    });
}

void lrt_private_withhold_type(const char *type, const char *reason) {
    guarded([&] { withhold(type, reason); });
}

const char *lrt_private_why_withheld(ggml_type type) { return why_withheld(type); }

int32_t lrt_private_tuned_threads() {
    int32_t threads = 0;
    guarded([&] {
        Installation installation;
        const Json found = field(tuning(installation, describe_host(installation.rules)), "threads");
        if (found.is_number_integer() && found > 0 && found <= GGML_MAX_N_THREADS) threads = found;
    });
    return threads;
}

const char *lrt_private_cpu_variant() { return cpu_device() ? cpu_variant.c_str() : ""; }
const char *lrt_private_cpu_rejections() { return cpu_rejections.c_str(); }
