#include "find/settings.hpp"

#include "ggml.h"
#include "system/files.hpp"

namespace choice {

namespace {

std::string setting(const std::string &name, const std::string &option = "") {
    return option.empty() ? lowered(trimmed(variable(SHIP_PREFIX "_" + name))) : option;
}

Error refusal(const std::string &name, const std::string &wanted) {
    return Error(SHIP_PREFIX "_" + name + " must be " + wanted + ", not '" + setting(name) + "'");
}

double seconds_in(const std::string &name, const std::string &other_values) {
    const std::string text = setting(name);
    // Not strtod, which follows the caller's locale. JSON wants just one digit before the point.
    const std::string digits = text.substr(std::min(text.find_first_not_of('0'), text.size()));
    const Json number = parse(starts_with(digits, ".") ? "0" + digits : digits);
    if (number.is_number() && number > 0 && number <= 3600) return number;
    throw refusal(name, other_values + "a number of seconds up to 3600");
}

// The module reads this setting, and has no way to refuse a wrong one.
void check_thread_limit() {
    const std::string text = setting("THREAD_LIMIT");
    if (text.empty()) return;
    const size_t start = text.find_first_not_of('0');
    const bool is_number = text.find_first_not_of("0123456789") == std::string::npos;
    if (is_number && start != std::string::npos && text.size() - start <= 4) return;
    throw refusal("THREAD_LIMIT", "a number from 1 to 9999");
}

}  // namespace

Settings read_settings(const Options &options) {
    Settings settings;
    settings.cpu = setting("CPU", options.cpu);
    settings.gpu = setting("GPU", options.gpu);
    const std::string selftest = setting("SELFTEST");
    settings.skips_selftest = selftest == "skip";
    settings.repeats_selftest = selftest == "again";
    if (!selftest.empty() && !settings.skips_selftest && !settings.repeats_selftest) {
        settings.selftest_seconds = seconds_in("SELFTEST", "skip, again or ");
    }
    if (!setting("GPU_TIMEOUT").empty()) settings.listing_seconds = seconds_in("GPU_TIMEOUT", "");
    settings.listing_seconds *= options.patience;
    check_thread_limit();
    return settings;
}

std::map<std::string, std::string> set_variables() {
    std::map<std::string, std::string> found;
    for (const std::string name : {"CPU", "GPU", "GPU_TIMEOUT", "SELFTEST", "THREAD_LIMIT"}) {
        if (const auto value = find_variable(SHIP_PREFIX "_" + name)) found[SHIP_PREFIX "_" + name] = *value;
    }
    return found;
}

std::string cache_folder(const std::string &purpose) {
    for (const std::string &base : {variable("XDG_CACHE_HOME"), user_caches()}) {
        if (is_absolute(base.c_str())) return base + "/" SHIP_RELEASE "/" + purpose;
    }
    return "";
}

std::string writable_cache(const std::string &purpose) {
    const std::string usual = cache_folder(purpose);
    std::error_code ignored;
    fs::create_directories(path_of(usual), ignored);
    return is_writable(usual) ? usual : private_folder(SHIP_RELEASE "-" + purpose, true);
}

Tuning read_tuning(const Core &core, const Host &host) {
    const std::string folder = cache_folder("tuning");
    if (folder.empty()) return {};
    const Json stored = parse(read_file(folder + "/" + core.core.substr(0, 16) + ".json").value_or(""));
    if (!has(stored, "format_version") || stored["format_version"] != 1) return {};
    if (!has(stored, "machines") || !has(stored["machines"], host.cpu_model)) return {};
    const Json &machine = stored["machines"][host.cpu_model];
    try {
        Tuning tuning;
        accept(machine, "cpu", tuning.cpu);
        accept(machine, "threads", tuning.threads);
        if (tuning.threads < 0 || tuning.threads > GGML_MAX_N_THREADS) tuning.threads = 0;
        return tuning;
    } catch (const Misshapen &) {
        return {};
    }
}

}  // namespace choice
