#include "verdicts.hpp"

#include <chrono>
#include <cstring>
#include <memory>

#include "child.hpp"
#include "ggml-impl.h"
#include "system.hpp"

namespace choice {

using OpenFile = std::unique_ptr<FILE, int (*)(FILE *)>;

static uint32_t file_crc32(const Text &path) {
    OpenFile file(ggml_fopen(path.c_str(), "rb"), fclose);
    if (!file) throw Error(path + ": " + strerror(errno));
    uint32_t crc = 0;
    std::vector<char> chunk(65536);
    while (size_t length = fread(chunk.data(), 1, chunk.size(), file.get())) crc = crc32(chunk.data(), length, crc);
    return crc;
}

// Empty when there is no home: a relative path would lead into the current folder.
static Text verdict_folder(const Rules &rules) {
#if defined(_WIN32)
    Text usual = variable("LOCALAPPDATA");
#elif defined(__APPLE__)
    Text usual = variable("HOME").empty() ? "" : variable("HOME") + "/Library/Caches";
#else
    Text usual = variable("HOME").empty() ? "" : variable("HOME") + "/.cache";
#endif
    for (const Text &base : {variable("XDG_CACHE_HOME"), usual}) {
        if (is_absolute(base.c_str())) return base + "/" + rules["release"].get<Text>() + "/selftest";
    }
    return "";
}

Text suspicion_file(const Rules &rules, const Text &variant) {
    Text folder = verdict_folder(rules);
    return folder.empty() ? "" : folder + "/" + variant + ".failed";
}

Trial cpu_trial(const Installation &installation, const Json &host, const Json &module) {
    Trial trial;
    trial.name = module.at("name");
    trial.cpu_module = installation.file_of(module);
    // The descriptor's hash tells builds apart, and the CRC notices a file that was changed since.
    Json content = Json::array({module.at("files"), file_crc32(trial.cpu_module)});
    trial.identity = Json::array({content, installation.core.at("core"), host});
    trial.mark = suspicion_file(installation.rules, module.at("name"));
    return trial;
}

double selftest_seconds(const Rules &rules, bool on_gpu) {
    double usual = rules["seconds"].at(on_gpu ? "gpu_selftest" : "cpu_selftest");
    Text setting = rules.forced("SELFTEST");
    return setting == "skip" || setting == "again" ? usual : rules.seconds_in("SELFTEST", "bad_selftest", usual);
}

namespace {

struct Verdict {
    // Empty for a pass.
    Text problem;
    Texts types;
    bool conclusive = true;
};

std::optional<Verdict> recall(const Rules &rules, const Text &file, const Text &key) {
    if (rules.forced("SELFTEST") == "again") return std::nullopt;
    Json found = Json::parse(read_file(file).value_or(""), nullptr, false);
    if (text_of(found, "key") != key || !field(found, "problem").is_string()) return std::nullopt;
    Verdict verdict = {text_of(found, "problem"), {}};
    for (auto &type : field(found, "types")) {
        if (!type.is_string()) return std::nullopt;
        verdict.types.push_back(type);
    }
    return verdict;
}

// Where nothing can be written, the test simply runs each time.
void remember(const Text &file, const Text &key, const Verdict &verdict) {
    Text fresh = file + "." + std::to_string(process_id());
    Text text = dump({{"format_version", 1}, {"key", key}, {"problem", verdict.problem}, {"types", verdict.types}});
    std::error_code ignored;
    if (!file.empty() && write_file(fresh, text)) fs::rename(path_of(fresh), path_of(file), ignored);
}

Verdict run_selftest(const Installation &installation, const Trial &trial, double seconds, const Meanwhile &meanwhile) {
    Texts parts = {trial.cpu_module, installation.role("selftest"), join(trial.only, " "), join(trial.steps, "")};
    Text request = step("selftest", join(parts, Text(1, '\0')), seconds * 1000, trial.steps.size());
    double margin = installation.rules["seconds"].at("margin");
    Outcome outcome = run_steps(installation.rules, installation.role("runner"), {request}, seconds + margin, meanwhile);
    if (outcome.stop != Stop::none) return {outcome.problem + ", at the start", {}, false};
    Texts lines = split(outcome.replies[0], '\n'), heading = split(lines.at(0), ' ');
    return {join({lines.begin() + 1, lines.end()}, "\n"), {heading.begin() + 1, heading.end()}, heading.at(0) != "inconclusive"};
}

// On the caller's own thread, since a binding's log callback may not bear another.
Meanwhile notice(double silence, Text message) {
    using Clock = std::chrono::steady_clock;
    return [message, due = Clock::now() + std::chrono::duration<double>(silence)]() mutable {
        if (message.empty() || Clock::now() < due) return;
        ggml_log_internal(GGML_LOG_LEVEL_WARN, "%s\n", message.c_str());
        message.clear();
    };
}

}  // namespace

Objection objection(const Installation &installation, const Trial &trial) {
    const Rules &rules = installation.rules;
    const Text key = dump(trial.identity), folder = verdict_folder(rules), where = trial.card.empty() ? "" : " on " + trial.card;
    char name[16];
    snprintf(name, sizeof name, "/%08x.json", crc32(key.data(), key.size()));
    const Text file = folder.empty() ? "" : folder + name;
    std::optional<Verdict> known = recall(rules, file, key);
    if (!known && rules.forced("SELFTEST") == "skip") return {};
    if (!known) {
        const double seconds = selftest_seconds(rules, !trial.card.empty());
        const Text limit = std::to_string(static_cast<long>(seconds + 0.5));
        Meanwhile meanwhile = notice(rules["seconds"].at("silence"), rules.say("testing", {{"name", trial.name}, {"where", where}, {"seconds", limit}}));
        // Of many processes that start at once, one tests and the others read its verdict.
        std::error_code ignored;
        fs::create_directories(path_of(folder), ignored);
        OpenFile lock(file.empty() ? nullptr : ggml_fopen((file + ".lock").c_str(), "ab"), fclose);
        for (double waited = 0; lock && waited < seconds + 10 && !try_lock(lock.get()); waited += 0.05) {
            meanwhile();
            sleep_for(50);
        }
        if (!(known = recall(rules, file, key))) {
            known = run_selftest(installation, trial, seconds, meanwhile);
            if (!known->conclusive) return {rules.say("untested", {{"where", where}, {"problem", known->problem}}), {}};
            if (!known->problem.empty()) write_file(trial.mark, "");
            remember(file, key, *known);
        }
    }
    if (known->problem.empty()) return {};
    return {rules.say("failed_selftest", {{"where", where}, {"problem", known->problem}}), known->types};
}

}  // namespace choice
