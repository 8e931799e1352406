#include "verdicts.hpp"

#include <chrono>
#include <cstring>
#include <memory>

#include "child.hpp"
#include "ggml-impl.h"
#include "stored.hpp"
#include "system.hpp"

namespace choice {

using OpenFile = std::unique_ptr<FILE, int (*)(FILE *)>;

static uint32_t file_crc32(const Text &path) {
    OpenFile file(ggml_fopen(path.c_str(), "rb"), fclose);
    if (!file) return 0;
    uint32_t crc = 0;
    std::vector<char> chunk(65536);
    while (size_t length = fread(chunk.data(), 1, chunk.size(), file.get())) crc = crc32(chunk.data(), length, crc);
    return crc;
}

// What a self-test runs or reads beside a module, by the tree's names.
static Texts tested_with(const Installation &installation) {
    Texts names = {installation.core.at("roles").at("selftest")};
    for (auto &file : installation.core.at("files").items()) {
        if (starts_with(file.key(), "lib/")) names.push_back(file.key());
    }
    return names;
}

static Json checksums(const Installation &installation, const Texts &names) {
    Json sums = Json::object();
    for (auto &name : names) sums[name] = file_crc32(installation.layout.path(name));
    return sums;
}

Text cpu_objection(const Installation &installation, const Json &host, const Json &module) {
    const Rules &rules = installation.rules;
    const Json &core = installation.core.at("core");
    Trial trial;
    trial.name = module.at("name");
    trial.cpu_module = module.at("module");
    Texts files = tested_with(installation);
    files.push_back(trial.cpu_module);
    std::sort(files.begin(), files.end());
    for (Text &file : files) file = installation.layout.path(file);
    trial.receipt = receipt(files, Json::array({module.at("files"), core, host}));
    if (rules.forced("SELFTEST") != "again" && has_receipt(rules, trial.name, trial.receipt)) return "";
    // The descriptor's hash tells builds apart, and the CRC notices a file that was changed since.
    Json content = Json::array({module.at("files"), file_crc32(installation.file_of(module))}), machine = host;
    machine.erase("cpu_id");
    trial.identity = Json::array({content, core, machine});
    return objection(installation, trial).reason;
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

std::optional<Verdict> recall(const Installation &installation, const Text &file, const Text &key) {
    if (installation.rules.forced("SELFTEST") == "again") return std::nullopt;
    const Texts folders = verdict_folders(installation.rules);
    // The last is where a newer verdict goes if the first cannot be written.
    for (auto folder = folders.rbegin(); folder != folders.rend(); folder++) {
        const Json found = parse_shallow(read_file(*folder + "/" + file).value_or(""));
        bool holds = text_of(found, "key") == key && field(found, "problem").is_string();
        for (auto &tested : field(found, "tested").items()) holds = holds && file_crc32(installation.layout.path(tested.key())) == tested.value();
        const Json &types = field(found, "types");
        holds = holds && std::all_of(types.begin(), types.end(), [](const Json &type) { return type.is_string(); });
        if (holds) return Verdict{text_of(found, "problem"), {types.begin(), types.end()}};
    }
    return std::nullopt;
}

Verdict run_selftest(const Installation &installation, const Trial &trial, double seconds, const Meanwhile &meanwhile) {
    Texts parts = {installation.layout.path(trial.cpu_module), installation.role("selftest"), join(trial.only, " "), join(trial.steps, "")};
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
    const Text key = dump(trial.identity), where = trial.card.empty() ? "" : " on " + trial.card;
    char file[16];
    snprintf(file, sizeof file, "%08x.json", crc32(key.data(), key.size()));
    std::optional<Verdict> known = recall(installation, file, key);
    if (!known && rules.forced("SELFTEST") == "skip") return {};
    const Text folder = writable_verdict_folder(rules);
    if (!known) {
        const double seconds = selftest_seconds(rules, !trial.card.empty());
        const Text limit = std::to_string(static_cast<long>(seconds + 0.5));
        Meanwhile meanwhile = notice(rules["seconds"].at("silence"), rules.say("testing", {{"name", trial.name}, {"where", where}, {"seconds", limit}}));
        // Of many processes that start at once, one tests and the others read its verdict.
        OpenFile lock(folder.empty() ? nullptr : ggml_fopen((folder + "/" + file + ".lock").c_str(), "ab"), fclose);
        for (double waited = 0; lock && waited < seconds + 10 && !try_lock(lock.get()); waited += 0.05) {
            meanwhile();
            sleep_for(50);
        }
        if (!(known = recall(installation, file, key))) {
            Texts names = tested_with(installation);
            if (!trial.card.empty()) names.push_back(trial.cpu_module);
            const Json tested = checksums(installation, names);
            known = run_selftest(installation, trial, seconds, meanwhile);
            if (!known->conclusive) return {rules.say("untested", {{"where", where}, {"problem", known->problem}}), {}};
            store(folder, file, dump({{"format_version", 1}, {"key", key}, {"problem", known->problem}, {"types", known->types}, {"tested", tested}}));
        }
    }
    if (!trial.receipt.empty()) {
        // A failure takes the receipt back, and casts suspicion on the variant.
        store(folder, trial.name + ".passed", known->problem.empty() ? trial.receipt : "");
        if (!known->problem.empty()) store(folder, trial.name + ".failed", "");
    }
    if (known->problem.empty()) return {};
    return {rules.say("failed_selftest", {{"where", where}, {"problem", known->problem}}), known->types};
}

}  // namespace choice
