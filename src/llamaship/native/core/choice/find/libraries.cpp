#include "find/libraries.hpp"

#include "system/files.hpp"

namespace choice {

namespace {

// The folders below `home` that match the pattern, the newest first. A * may end each of its names.
void add_matches(std::vector<std::string> &folders, const std::string &home, const std::string &pattern) {
    if (pattern.empty()) return folders.push_back(home);
    const size_t slash = pattern.find('/');
    const std::string first = pattern.substr(0, slash);
    const std::string rest = slash == std::string::npos ? "" : pattern.substr(slash + 1);
    if (first.empty()) return add_matches(folders, home, rest);
    if (!ends_with(first, "*")) return add_matches(folders, home + "/" + first, rest);
    const std::vector<std::string> names = names_in(home);
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
        if (starts_with(*name, first.substr(0, first.size() - 1))) add_matches(folders, home + "/" + *name, rest);
    }
}

std::vector<std::string> folders_to_search(const Backend &backend, const Options &options, const Folder &own,
                                           const std::vector<std::string> &names) {
    std::vector<std::string> folders;
    folders.reserve(names.size());
    // The dynamic linker takes a loaded library whatever we ask for, and cuBLAS works only with the
    // cuBLASLt beside it.
    for (const std::string &name : names) folders.push_back(folder_of(loaded_library(name)));
    append(folders, options.library_folders);

    // pip's copies come next, because PyTorch, imported later, expects those.
    std::vector<std::string> packages = options.packages;
    if (!own.is_flat) packages.push_back(folder_of(own.root));
    for (const std::string &pattern : backend.in_wheels) {
        for (const std::string &place : packages) add_matches(folders, place, pattern);
    }
    folders.push_back(own.libraries);
    append(folders, library_path());

    std::vector<std::string> toolkits;
    for (const std::string &name : backend.toolkit_variables) {
        if (!variable(name).empty()) toolkits.push_back(variable(name));
    }
    append(toolkits, options.toolkits);
    for (const std::string &pattern : backend.toolkits) add_matches(toolkits, "", pattern);
    for (const std::string &toolkit : toolkits) {
        for (const std::string &pattern : backend.in_toolkits) add_matches(folders, toolkit, pattern);
    }
    return folders;
}

std::string find_library(const std::string &name, const std::vector<std::string> &folders) {
    std::vector<std::string> paths = {loaded_library(name)};
    for (const std::string &folder : folders) {
        if (folder.empty()) continue;
        paths.push_back(folder + "/" + name);
        const std::string plain = folder + "/" + without_version(name);
        if (soname_of(plain) == name) paths.push_back(plain);
    }
    // What ldconfig knows.
    for (const std::string &text : split(read_file("/etc/ld.so.cache").value_or(""), '\0')) {
        if (ends_with(text, "/" + name)) paths.push_back(text);
    }
    for (const std::string &path : paths) {
        // A relative one leads into the current folder.
        if (is_absolute(path.c_str()) && is_file(path)) return path;
    }
    return "";
}

}  // namespace

std::vector<std::string> find_libraries(const Backend &backend, const Options &options, const Folder &own,
                                        const std::vector<std::string> &names) {
    const std::vector<std::string> folders = folders_to_search(backend, options, own, names);
    std::vector<std::string> found;
    found.reserve(names.size());
    for (const std::string &name : names) found.push_back(find_library(name, folders));
    return found;
}

std::vector<std::string> require_libraries(const Rules &rules, const Options &options, const GpuVariant &variant) {
    if (variant.libraries.empty()) return {};
    const Backend &backend = *named(rules.backends, variant.backend);
    const std::vector<std::string> found = find_libraries(backend, options, variant.module.folder, variant.libraries);
    std::vector<std::string> missing;
    for (size_t index = 0; index < found.size(); index++) {
        if (found[index].empty()) missing.push_back(variant.libraries[index]);
    }
    if (missing.empty()) return found;
    std::string words = "needs " + join(missing, ", ") + ", which no wheel or " + backend.title + " toolkit here has; ";
    if (!backend.toolkit_variables.empty()) words += "set " + backend.toolkit_variables[0] + ", or ";
    const std::string offer = rules.say("offer", {{"extra", variant.extra}});
    throw LacksLibraries(words + fill(backend.libraries_from, {{"offer", offer}}));
}

}  // namespace choice
