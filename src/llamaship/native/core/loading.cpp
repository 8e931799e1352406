// Part of libggml: the one way into the choice, and what this process has loaded. Every binding reaches
// ggml_backend_load_all or ggml_backend_load_all_from_path, and upstream's are compiled under other names.
#include "loading.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "actions.hpp"
#include "ggml-backend.h"
#include "ggml-impl.h"
#include "load/modules.hpp"
#include "load/withheld.hpp"
#include "system/files.hpp"

using namespace choice;

namespace {

struct Process {
    // Recursive, as a callback may ask for the backends again.
    std::recursive_mutex lock;
    bool is_choosing = false;
    // Of the CPU module that the choice has loaded.
    Findings cpu;
    Reasons broken;
    // A line for each CPU variant that it could not use.
    std::string cpu_rejections;
    // Once the GPU is settled too.
    std::string report;
    std::string gpu;
    std::vector<std::string> warnings;
    // llama.cpp asks again whenever it finds no backend.
    std::string last_logged;
};

// Never freed: a thread may still use it while the process ends.
Process &process() {
    static Process &only = *new Process;
    return only;
}

// The thread that was choosing is not in a forked child, and would never release the lock.
void forget_chooser() {
    new (&process().lock) std::recursive_mutex;
    process().is_choosing = false;
}

__attribute__((constructor)) void watch_for_forks() { after_fork(forget_chooser); }

struct Result {
    int32_t status = LRT_OK;
    std::string text;
    std::string error;
    std::vector<std::string> warnings;
};

Result failure(int32_t status, const std::string &error) { return {status, dump(report_of_error(error)), error, {}}; }

// No exception leaves for C.
template <typename Work>
Result guarded(Work work) {
    try {
        return work();
    } catch (const Cancelled &) {
        return failure(LRT_INTERRUPTED, "the caller has given up waiting");
    } catch (const std::bad_alloc &) {
        return failure(LRT_OUT_OF_MEMORY, "out of memory");
    } catch (const Error &error) {
        return failure(LRT_MODULE_FAILED, error.what());
    } catch (const std::exception &error) {
        const std::string cause = error.what();
        return failure(LRT_MODULE_FAILED, "a file of the runtime is damaged (" + cause + "). Reinstall it.");
    }
}

// Returns a copy that lasts until this thread's next call.
const char *kept(const std::string &text) {
    // Not a thread_local string: MinGW mishandles the destructors of such variables in a DLL.
    static pthread_key_t key;
    static const bool has_key = pthread_key_create(&key, free) == 0;
    if (!has_key) return nullptr;
    void *earlier = pthread_getspecific(key);
    void *copy = malloc(text.size() + 1);
    if (!copy || pthread_setspecific(key, copy) != 0) {
        free(copy);
        return nullptr;
    }
    free(earlier);
    return static_cast<const char *>(memcpy(copy, text.c_str(), text.size() + 1));
}

int32_t hand_over(const Result &result, lrt_answer *answer) {
    const char *both = kept(result.text + '\0' + result.error);
    if (!both) {
        *answer = {"", 0, "out of memory"};
        return LRT_OUT_OF_MEMORY;
    }
    *answer = {both, static_cast<int64_t>(result.text.size()), both + result.text.size() + 1};
    return result.status;
}

ggml_backend_dev_t cpu_device() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

Result result_of(Session &session, const Findings &findings) {
    const int32_t status = findings.error.empty() ? LRT_OK : LRT_MODULE_FAILED;
    return {status, dump(write_report(session, findings)), findings.error, findings.warnings};
}

// A later call goes on from there.
void remember_cpu(const Session &session, const Findings &findings) {
    Process &own = process();
    own.cpu.cpu = findings.cpu;
    own.cpu.warnings = findings.warnings;
    own.broken = session.cpus.broken;
    own.cpu_rejections = "";
    for (const auto &[name, reason] : choose_cpu(session.rules, session.host, session.cpus).rejected) {
        own.cpu_rejections += name + " " + reason + "\n";
    }
}

Result load_anew(const Options &options, const Waiting &waiting) {
    Process &own = process();
    Session session(own_folder(), options, waiting);
    session.cpus.broken = own.broken;
    Findings findings = own.cpu;
    // A model may be open on an earlier call's module.
    const bool is_cpu_new = findings.cpu.empty();
    try {
        act(session, findings);
    } catch (...) {
        remember_cpu(session, findings);
        throw;
    }
    remember_cpu(session, findings);
    if (!findings.error.empty() && is_cpu_new && cpu_device()) {
        // Whoever forces a GPU would rather have no model than a slow one.
        ggml_backend_unload(ggml_backend_dev_backend_reg(cpu_device()));
        findings.cpu = "";
    }
    Result result = result_of(session, findings);
    if (result.status == LRT_OK && !options.is_cpu_only) {
        own.report = result.text;
        own.gpu = findings.gpu.choice.gpu;
        own.warnings = result.warnings;
    }
    return result;
}

// A process chooses once, so a later call's options can only ask for what it has.
std::string conflict_with(const Options &options) {
    const Process &own = process();
    if (!options.cpu.empty() && !own.cpu.cpu.empty() && options.cpu != own.cpu.cpu) {
        return "this process has loaded " + own.cpu.cpu + " already, and cannot have " + options.cpu;
    }
    const std::string gpu = own.gpu.empty() ? "none" : own.gpu;
    const bool is_met = options.gpu.empty() || options.gpu == gpu || (options.gpu == "require" && gpu != "none");
    if (own.report.empty() || is_met) return "";
    return "this process has chosen its GPU already (" + gpu + "), and cannot have " + options.gpu;
}

Result load(const Options &options, const Waiting &waiting) {
    Process &own = process();
    const std::lock_guard<std::recursive_mutex> held(own.lock);
    if (!cpu_device() && !own.is_choosing) {
        own.cpu = {};
        own.broken = {};
        own.report = "";
    }
    if (const std::string conflict = conflict_with(options); !conflict.empty()) throw Error(conflict);
    if (!own.report.empty()) return {LRT_OK, own.report, "", own.warnings};
    // A CPU module that was not our choice means that the caller chooses.
    if (own.is_choosing || (cpu_device() && own.cpu.cpu.empty())) return failure(LRT_OK, "");
    own.is_choosing = true;
    Result result = guarded([&] { return load_anew(options, waiting); });
    own.is_choosing = false;
    return result;
}

Result choose(const std::string &text, const Waiting &waiting) {
    Options options;
    try {
        options = read_options(text);
    } catch (const Error &error) {
        return failure(LRT_INVALID_ARGUMENT, error.what());
    }
    if (options.action == Action::load) return load(options, waiting);
    Session session(own_folder(), options, waiting);
    Findings findings;
    act(session, findings);
    return result_of(session, findings);
}

Waiting as_waiting(lrt_wait_callback callback, void *user) {
    return [=](const char *notice) { return callback && callback(notice, user) != 0; };
}

void log_once(ggml_log_level level, std::string message) {
    std::replace(message.begin(), message.end(), '\n', ' ');
    if (message.empty() || message == std::exchange(process().last_logged, message)) return;
    ggml_log_internal(level, "%s\n", message.c_str());
}

Result load_all() {
    const std::lock_guard<std::recursive_mutex> held(process().lock);
    const bool was_settled = !process().report.empty();
    // On the caller's own thread, since a binding's log callback may not bear another.
    const Result result = load({}, [](const char *notice) {
        if (notice) ggml_log_internal(GGML_LOG_LEVEL_WARN, "%s\n", notice);
        return false;
    });
    if (!result.error.empty()) {
        log_once(GGML_LOG_LEVEL_ERROR, SHIP_RELEASE " has no device: " + result.error);
        return {};
    }
    log_once(GGML_LOG_LEVEL_WARN, join(result.warnings, " "));
    // Upstream's way to add a backend of one's own. A relative path would lead into the current folder.
    const std::string extra = variable("GGML_BACKEND_PATH");
    if (!was_settled && !process().report.empty() && is_absolute(extra.c_str())) ggml_backend_load(extra.c_str());
    return {};
}

Result run_steps(const std::string &script, size_t count, double seconds, const Waiting &waiting) {
    const Installation installation(own_folder(), {});
    Runner runner(installation.rules, installation.path(installation.core.runner), waiting);
    // Each has a reply, so their number counts.
    std::vector<std::string> steps = {script};
    steps.resize(count);
    const Outcome outcome = runner.run(steps, seconds);
    Json heading = {{"stop", or_null(name_of(outcome.stop))}, {"detail", outcome.detail}, {"status", outcome.status}};
    heading["sizes"] = Json::array();
    for (const std::string &reply : outcome.replies) heading["sizes"].push_back(reply.size());
    return {LRT_OK, dump(heading) + "\n" + join(outcome.replies, ""), "", {}};
}

}  // namespace

void ggml_backend_load_all() { guarded(load_all); }

// The modules are always those beside this library: others were not built or tested for it.
void ggml_backend_load_all_from_path(const char *) { ggml_backend_load_all(); }

int32_t lrt_private_choose(const char *options, lrt_wait_callback waiting, void *user, lrt_answer *answer) {
    return hand_over(guarded([&] { return choose(options, as_waiting(waiting, user)); }), answer);
}

int32_t lrt_private_run(const char *steps, int64_t length, int64_t count, double seconds, lrt_wait_callback waiting,
                        lrt_answer *answer) {
    auto run = [&] { return run_steps(std::string(steps, length), count, seconds, as_waiting(waiting, nullptr)); };
    return hand_over(guarded(run), answer);
}

const char *lrt_private_register(const char *path, const int32_t *devices, int64_t count) {
    const Result result = guarded([&] {
        const std::lock_guard<std::recursive_mutex> held(process().lock);
        if (devices) {
            register_gpu_module(path, {devices, devices + count});
        } else {
            register_module(path);
        }
        return Result();
    });
    lrt_answer answer = {};
    return hand_over(result, &answer) == LRT_OK ? nullptr : answer.error;
}

const char *lrt_private_folder() { return own_folder().c_str(); }

const char *lrt_private_why_withheld(ggml_type type) { return why_withheld(type); }

int32_t lrt_private_tuned_threads() {
    int32_t threads = 0;
    guarded([&] {
        const Options usual;
        threads = Session(own_folder(), usual, {}).tuning.threads;
        return Result();
    });
    return threads;
}

const char *lrt_private_cpu_variant() { return cpu_device() ? process().cpu.cpu.c_str() : ""; }

const char *lrt_private_cpu_rejections() { return process().cpu_rejections.c_str(); }
