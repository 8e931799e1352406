#include "verdicts.hpp"

#include <cstring>
#include <memory>

#include "child.hpp"
#include "ggml.h"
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
    trial.cpu_module = installation.file_of(module);
    // The descriptor's hash tells builds apart, and the CRC notices a file that was changed since.
    Json content = Json::array({module.at("files"), file_crc32(trial.cpu_module)});
    trial.identity = Json::array({content, installation.core.at("core"), host});
    trial.mark = suspicion_file(installation.rules, module.at("name"));
    return trial;
}

// The remembered problem, which is empty for a pass.
static std::optional<Text> recall(const Text &file, const Text &key) {
    Json found = Json::parse(read_file(file).value_or(""), nullptr, false);
    if (text_of(found, "key") != key || !field(found, "problem").is_string()) return std::nullopt;
    return text_of(found, "problem");
}

static Json run_selftest(const Installation &installation, const Trial &trial, double seconds) {
    Texts parts = {trial.cpu_module, installation.role("selftest"), join(trial.only, " "), join(trial.steps, "")};
    Text request = step("selftest", join(parts, Text(1, '\0')), seconds * 1000, trial.steps.size());
    double margin = installation.rules["seconds"].at("margin");
    Outcome outcome = run_steps(installation.rules, installation.role("runner"), {request}, seconds + margin);
    if (outcome.stop != Stop::none) return {{"problem", outcome.problem + ", at the start"}, {"conclusive", false}};
    Texts lines = split(outcome.replies[0], '\n');
    return {{"problem", join({lines.begin() + 1, lines.end()}, "\n")}, {"conclusive", lines.at(0) != "inconclusive"}};
}

Text objection(const Installation &installation, const Trial &trial) {
    const Rules &rules = installation.rules;
    const Text key = dump(trial.identity), folder = verdict_folder(rules), where = trial.card.empty() ? "" : " on " + trial.card;
    char name[16];
    snprintf(name, sizeof name, "/%08x.json", crc32(key.data(), key.size()));
    const Text file = folder.empty() ? "" : folder + name;
    std::optional<Text> known = recall(file, key);
    if (!known) {
        // Of many processes that start at once, one tests and the others read its verdict.
        double seconds = rules["seconds"].at(trial.card.empty() ? "cpu_selftest" : "gpu_selftest");
        std::error_code ignored;
        fs::create_directories(path_of(folder), ignored);
        OpenFile lock(file.empty() ? nullptr : ggml_fopen((file + ".lock").c_str(), "ab"), fclose);
        for (double waited = 0; lock && waited < seconds + 10 && !try_lock(lock.get()); waited += 0.05) sleep_for(50);
        if (!(known = recall(file, key))) {
            Json verdict = run_selftest(installation, trial, seconds);
            known = text_of(verdict, "problem");
            if (!truthy(verdict["conclusive"])) return rules.say("untested", {{"where", where}, {"problem", *known}});
            // Where nothing can be written, the test simply runs each time.
            if (!known->empty()) write_file(trial.mark, "");
            Text fresh = file + "." + std::to_string(process_id());
            if (!file.empty() && write_file(fresh, dump({{"format_version", 1}, {"key", key}, {"problem", *known}}))) {
                fs::rename(path_of(fresh), path_of(file), ignored);
            }
        }
    }
    return known->empty() ? "" : rules.say("failed_selftest", {{"where", where}, {"problem", *known}});
}

}  // namespace choice
