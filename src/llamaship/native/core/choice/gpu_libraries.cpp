#include "gpu_libraries.hpp"

#include "host.hpp"
#include "system.hpp"

namespace choice {

// The folders below `home` that match the pattern, the newest first. A * may end each of its names.
static void add_matches(Texts &folders, const Text &home, const Text &pattern) {
    if (pattern.empty()) return folders.push_back(home);
    size_t slash = pattern.find('/');
    Text first = pattern.substr(0, slash), rest = slash == Text::npos ? "" : pattern.substr(slash + 1);
    if (!ends_with(first, "*")) return add_matches(folders, home + "/" + first, rest);
    Texts names = names_in(home);
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
        if (starts_with(*name, first.substr(0, first.size() - 1))) add_matches(folders, home + "/" + *name, rest);
    }
}

// In the order of the Python loader, whose wheels lie beside NVIDIA's.
static Texts usual_folders(const Installation &installation) {
    const Json &places = installation.rules["library_places"];
    const Text &own = installation.layout.libraries();
    Texts folders, toolkits;
    Text packages = path_of(own).parent_path().parent_path().u8string();
    for (auto &pattern : places.at("in_wheels")) add_matches(folders, packages, pattern);
    folders.push_back(own);
    for (auto &folder : library_path()) folders.push_back(folder);
    for (const char *name : {"CUDA_HOME", "CUDA_PATH"}) {
        if (is_absolute(variable(name).c_str())) toolkits.push_back(variable(name));
    }
    for (auto &pattern : places.at("toolkits")) add_matches(toolkits, "", pattern.get<Text>().substr(1));
    for (auto &toolkit : toolkits) {
        for (auto &pattern : places.at("in_toolkits")) add_matches(folders, toolkit, pattern);
    }
    return folders;
}

Texts find_libraries(const Installation &installation, const Json &module) {
    Texts names = module.at("libraries"), found, missing, folders;
    if (names.empty()) return found;
    // The dynamic linker takes a loaded library whatever we ask for, and cuBLAS works only with the
    // cuBLASLt beside it.
    for (auto &name : names) {
        found.push_back(loaded_library(name));
        if (!found.back().empty()) folders.push_back(path_of(found.back()).parent_path().u8string());
    }
    for (auto &folder : usual_folders(installation)) folders.push_back(folder);
    Texts registered = split(read_file("/etc/ld.so.cache").value_or(""), '\0');
    for (size_t i = 0; i < names.size(); i++) {
        for (auto &folder : folders) {
            if (found[i].empty() && is_file(folder + "/" + names[i])) found[i] = folder + "/" + names[i];
        }
        for (auto &path : registered) {
            if (found[i].empty() && ends_with(path, "/" + names[i]) && is_file(path)) found[i] = path;
        }
        if (found[i].empty()) missing.push_back(names[i]);
    }
    if (missing.empty()) return found;
    const Text extra = "`" SHIP_RELEASE " install " + text_of(module, "extra") + "`";
    throw Error(installation.rules.say("lacks_libraries", {{"libraries", join(missing, ", ")}, {"extra", extra}}));
}

}  // namespace choice
