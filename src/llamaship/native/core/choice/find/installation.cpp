#include "find/installation.hpp"

#include "find/pieces.hpp"
#include "system/files.hpp"

namespace choice {

namespace {

const char CORE[] = "components/core.json";
const char RULES[] = "share/rules.json";

// Has `take` read the values that it needs.
void read_json(const std::string &path, const std::function<void(Json &)> &take) {
    const std::optional<std::string> text = read_file(path);
    if (!text) throw Error(path + " is missing. Reinstall the runtime.");
    try {
        Json json = parse(*text);
        int format = 0;
        require(json, "format_version", format);
        if (format != 1) throw Error(path + " is of a newer format than these libraries read");
        take(json);
    } catch (const Misshapen &error) {
        throw Error(path + " is damaged (" + error.what() + "). Reinstall the runtime.");
    }
}

void keep(Json &descriptor, const Folder &folder, Component &component) {
    component.folder = folder;
    component.descriptor = std::make_shared<const Json>(std::move(descriptor));
}

// Their names in the tree. `kind` is cpu or gpu.
std::vector<std::string> descriptors_in(const Folder &folder, const std::string &kind) {
    const std::string prefix = folder.is_flat ? SHIP_PACKAGE "." : "";
    std::vector<std::string> found;
    for (const std::string &name : names_in(folder.is_flat ? folder.libraries : folder.root + "/components")) {
        if (!starts_with(name, prefix + kind + "-") || !ends_with(name, ".json")) continue;
        found.push_back("components/" + name.substr(prefix.size()));
    }
    return found;
}

template <typename Variant>
void add_variants(const Core &core, const Folder &folder, const std::string &kind, std::vector<Variant> &variants) {
    for (const std::string &name : descriptors_in(folder, kind)) {
        Variant variant;
        read_json(folder.path(name), [&](Json &json) {
            from_json(json, variant);
            from_json(json, variant.module);
            keep(json, folder, variant.module);
        });
        // Another folder may hold a wheel of another release.
        const bool belongs = folder.root == core.folder.root || variant.module.version == core.version;
        if (belongs && !named(variants, variant.name)) variants.push_back(std::move(variant));
    }
}

}  // namespace

Folder folder_around(const std::string &libraries) {
    if (libraries.empty()) throw Error("cannot tell which folder the runtime is in");
    const fs::path name = path_of(libraries).filename();
    const std::string root = name == "." || name == ".." ? libraries + "/.." : folder_of(libraries);
    const Folder tree = {root, libraries, false};
    const Folder flat = {libraries, libraries, true};
    const bool has_tree = is_file(tree.path(CORE)) || is_file(tree.path(RULES));
    return has_tree && !is_file(flat.path(CORE)) ? tree : flat;
}

Rules read_rules(const Folder &folder) {
    Rules rules;
    read_json(folder.path(RULES), [&](Json &json) { from_json(json, rules); });
    return rules;
}

Installation::Installation(const std::string &libraries, const std::vector<std::string> &packages) {
    const Folder folder = folder_around(libraries);
    rules = read_rules(folder);
    read_json(folder.path(CORE), [&](Json &json) {
        from_json(json, core);
        keep(json, folder, core);
    });
    add_modules(folder);
    if (folder.is_flat) {
        for (const std::string &other : packages_beside(libraries))
            add_variants(core, {other, other, true}, "gpu", gpus);
    }
    if (!cpus.empty()) return;
    for (const std::string &place : packages) {
        const std::string root = place + "/" SHIP_PACKAGE;
        add_modules({root, root + "/lib", false});
    }
}

void Installation::add_modules(const Folder &folder) {
    add_variants(core, folder, "cpu", cpus);
    add_variants(core, folder, "gpu", gpus);
}

std::vector<const Component *> Installation::components() const {
    std::vector<const Component *> all = {&core};
    for (const CpuVariant &variant : cpus) all.push_back(&variant.module);
    for (const GpuVariant &variant : gpus) all.push_back(&variant.module);
    return all;
}

std::string Installation::path(const std::string &name) const {
    for (const Component *component : components()) {
        if (component->files.count(name)) return component->folder.path(name);
    }
    return core.folder.path(name);
}

}  // namespace choice
