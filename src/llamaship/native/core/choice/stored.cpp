#include "stored.hpp"

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif

#include "system.hpp"

namespace choice {

// Empty when there is no home: a relative path would lead into the current folder.
static Text cache_folder(const Rules &rules, const Text &purpose) {
#if defined(_WIN32)
    Text usual = variable("LOCALAPPDATA");
#elif defined(__APPLE__)
    Text usual = variable("HOME").empty() ? "" : variable("HOME") + "/Library/Caches";
#else
    Text usual = variable("HOME").empty() ? "" : variable("HOME") + "/.cache";
#endif
    for (const Text &base : {variable("XDG_CACHE_HOME"), usual}) {
        if (is_absolute(base.c_str())) return base + "/" + rules["release"].get<Text>() + "/" + purpose;
    }
    return "";
}

// Empty unless it is there and is this user's alone.
static Text spare_folder([[maybe_unused]] const Rules &rules, [[maybe_unused]] bool create) {
#ifndef _WIN32
    const Text base = variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR");
    const Text folder = base + "/" + rules["release"].get<Text>() + "-selftest-" + std::to_string(geteuid());
    if (!is_absolute(base.c_str())) return "";
    if (create) mkdir(folder.c_str(), 0700);
    struct stat status;
    if (lstat(folder.c_str(), &status) == 0 && status.st_mode == (S_IFDIR | 0700) && status.st_uid == geteuid()) return folder;
#endif
    return "";
}

Texts verdict_folders(const Rules &rules) {
    Texts folders = {cache_folder(rules, "selftest"), spare_folder(rules, false)};
    folders.erase(std::remove(folders.begin(), folders.end(), ""), folders.end());
    return folders;
}

Text writable_verdict_folder(const Rules &rules) {
    const Text usual = cache_folder(rules, "selftest");
    std::error_code error;
    fs::create_directories(path_of(usual), error);
#ifndef _WIN32
    if (access(usual.c_str(), W_OK) != 0) return spare_folder(rules, true);
#endif
    return error ? "" : usual;
}

void store(const Text &folder, const Text &name, const Text &text) {
    const Text file = folder + "/" + name, fresh = file + "." + std::to_string(process_id());
    std::error_code ignored;
    if (!folder.empty() && write_file(fresh, text)) fs::rename(path_of(fresh), path_of(file), ignored);
}

bool is_suspect(const Rules &rules, const Text &variant) {
    const Texts folders = verdict_folders(rules);
    return std::any_of(folders.begin(), folders.end(), [&](const Text &folder) { return is_file(folder + "/" + variant + ".failed"); });
}

Text receipt(const Texts &paths, const Json &identity) {
    Json stamps = Json::array();
    for (auto &path : paths) {
        std::error_code error;
        stamps.push_back(Json::array({fs::file_size(path_of(path), error), modified(path)}));
        if (error) throw Error(path + ": " + error.message());
    }
    return dump(Json::array({stamps, identity}));
}

bool has_receipt(const Rules &rules, const Text &variant, const Text &text) {
    const Texts folders = verdict_folders(rules);
    return std::any_of(folders.begin(), folders.end(), [&](const Text &folder) { return read_file(folder + "/" + variant + ".passed") == text; });
}

Json tuning(const Installation &installation, const Json &host) {
    const Text folder = cache_folder(installation.rules, "tuning");
    const auto text = folder.empty() ? std::nullopt : read_file(folder + "/" + text_of(installation.core, "core").substr(0, 16) + ".json");
    const Json stored = parse_shallow(text.value_or(""));
    return field(stored, "format_version") == 1 ? field(field(stored, "machines"), text_of(host, "cpu_model")) : Json();
}

}  // namespace choice
