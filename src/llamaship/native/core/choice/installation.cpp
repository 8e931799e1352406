#include "installation.hpp"

#include <algorithm>

namespace choice {

static const Text FLAT_PREFIX = SHIP_PACKAGE ".";

Text Rules::say(const char *key, std::map<Text, Text> values) const {
    values.insert({{"release", data.at("release")}, {"prefix", data.at("prefix")}});
    return fill(data.at("words").at(key), values);
}

const Json &Rules::backend(const Text &name) const { return named(data.at("backends"), name); }

Text Rules::forced(const Text &name) const {
    Text value = variable(text_of(data, "prefix") + "_" + name);
    value.erase(value.find_last_not_of(" \t\r\n") + 1);
    value.erase(0, value.find_first_not_of(" \t\r\n"));
    // Not tolower, which follows the caller's locale.
    for (char &letter : value) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
    return value;
}

double Rules::seconds_in(const Text &name, const char *complaint, double usual) const {
    Text setting = forced(name);
    if (setting.empty()) return usual;
    Json number = Json::parse(starts_with(setting, ".") ? "0" + setting : setting, nullptr, false);
    if (number.is_number() && number > 0 && number <= 3600) return number;
    throw Error(say(complaint, {{"value", "'" + setting + "'"}}));
}

const Json &named(const Json &candidates, const Text &name) {
    static const Json null;
    for (auto &candidate : candidates) {
        if (candidate.at("name") == name) return candidate;
    }
    return null;
}

// Taken when the library is loaded: its path may be relative, and the program may change folder.
// Links stay unresolved, as an installer may link each wheel's files from a folder of its own.
static const Text home = [] {
    const char *library = library_of(&FLAT_PREFIX);
    std::error_code error;
    return library ? fs::absolute(path_of(library), error).parent_path().u8string() : "";
}();

Layout::Layout() : folder(home), root(path_of(home).parent_path().u8string()) {
    if (folder.empty()) throw Error("cannot tell which folder the runtime is in");
    if (path_of(folder).filename() == "." || path_of(folder).filename() == "..") root = folder + "/..";
    flat = is_file(folder + "/" + FLAT_PREFIX + "core.json") || !fs::is_directory(path_of(root + "/components"));
}

Text Layout::path(const Text &name) const {
    Text file = name.substr(name.find('/') + 1);
    if (starts_with(name, "lib/")) return folder + "/" + file;
    return flat ? folder + "/" + FLAT_PREFIX + file : root + "/" + name;
}

Texts Layout::descriptors() const {
    const Text prefix = flat ? FLAT_PREFIX : "";
    Texts found;
    for (auto &name : names_in(flat ? folder : root + "/components")) {
        bool module = starts_with(name, prefix + "cpu-") || starts_with(name, prefix + "gpu-");
        if (module && ends_with(name, ".json")) found.push_back("components/" + name.substr(prefix.size()));
    }
    return found;
}

Json Layout::read(const Text &name) const {
    auto text = read_file(path(name));
    if (!text) throw Error(path(name) + " is missing. Reinstall the runtime.");
    Json value = parse_shallow(*text);
    if (!field(value, "format_version").is_number()) {
        throw Error(path(name) + " is damaged. Reinstall the runtime.");
    }
    if (value["format_version"] != 1) throw Error(path(name) + " is of a newer format than these libraries read");
    return value;
}

// Returns the key whose value lacks its shape, or nothing. The loader's _descriptors.py describes shapes.
static Text misshapen(const Json &value, const Json &shape, const Text &name) {
    if (shape.is_array() && shape.size() == 2) return value.is_null() ? "" : misshapen(value, shape[0], name);
    if (shape.is_string()) return shape == value.type_name() ? "" : name;
    if (shape.type() != value.type()) return name;
    Text wrong;
    if (shape.is_array() || shape.contains("*")) {
        for (auto &item : value) wrong = wrong.empty() ? misshapen(item, shape.front(), name) : wrong;
        return wrong;
    }
    for (auto &inner : shape.items()) {
        const Text key = inner.key().substr(0, inner.key().find('?'));
        if (value.contains(key)) wrong = misshapen(value[key], inner.value(), key);
        else if (key == inner.key()) wrong = key;
        if (!wrong.empty()) break;
    }
    return wrong;
}

Installation::Installation() : core(layout.read("components/core.json")) {
    auto require = [&](const Text &name, const Json &descriptor, const char *kind) {
        const Text key = misshapen(descriptor, rules["descriptor_shapes"].at(kind), "");
        if (!key.empty()) throw Error(layout.path(name) + " is damaged (no valid " + key + "). Reinstall the runtime.");
    };
    require("components/core.json", core, "core");
    for (auto &name : layout.descriptors()) {
        Json descriptor = layout.read(name);
        bool on_gpu = starts_with(name, "components/gpu-");
        require(name, descriptor, on_gpu ? "gpu" : "cpu");
        (on_gpu ? gpu_modules : modules).push_back(std::move(descriptor));
    }
}

}  // namespace choice
