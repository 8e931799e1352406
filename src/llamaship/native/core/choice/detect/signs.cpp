#include "detect/signs.hpp"

#include <set>

#include "system/files.hpp"

namespace choice {

namespace {

std::vector<std::string> not_hidden(const Rules &rules, std::set<std::string> vendors) {
    for (const Backend &backend : rules.backends) {
        if (hides_all_cards(backend)) vendors.erase(backend.vendor);
    }
    return {vendors.begin(), vendors.end()};
}

bool has_driver_in(const std::vector<std::string> &folders, const Backend &backend) {
    return !backend.library.empty() && std::any_of(folders.begin(), folders.end(), [&](const std::string &folder) {
        return is_absolute(folder.c_str()) && exists(folder + "/" + backend.library);
    });
}

std::set<std::string> vendors_with_files(const Rules &rules) {
    std::set<std::string> vendors;
    for (const Backend &backend : rules.backends) {
        if (backend.vendor.empty()) continue;
        if (has_driver_in(rules.driver_folders, backend)) vendors.insert(backend.vendor);
        for (const std::string &sign : backend.signs) {
            if (exists(fill(sign, {{"SYSTEMROOT", variable("SYSTEMROOT")}}))) vendors.insert(backend.vendor);
        }
    }
    // Only /dev counts: a container sees the host's cards in /sys all the same.
    for (const std::string &node : names_in(rules.render_nodes)) {
        if (!starts_with(node, "renderD")) continue;
        const std::string code = trimmed(read_file(rules.render_classes + "/" + node + "/device/vendor").value_or(""));
        if (rules.vendors.count(code)) vendors.insert(rules.vendors.at(code));
    }
    return vendors;
}

}  // namespace

bool hides_cards(const Backend &backend) {
    const std::vector<std::string> &names = backend.hiding_variables;
    return std::any_of(names.begin(), names.end(), [](const std::string &name) { return bool(find_variable(name)); });
}

bool hides_all_cards(const Backend &backend) {
    const std::vector<std::string> &names = backend.hiding_variables;
    return std::any_of(names.begin(), names.end(), [](const std::string &name) {
        const std::string visible = trimmed(find_variable(name).value_or("0"));
        return visible.empty() || visible == "-1";
    });
}

std::vector<std::string> gpu_signs(const Rules &rules) { return not_hidden(rules, vendors_with_files(rules)); }

std::vector<std::string> gpu_signs_or_drivers(const Rules &rules) {
    std::set<std::string> vendors = vendors_with_files(rules);
    for (const Backend &backend : rules.backends) {
        const bool is_built_in = backend.only_on == std::vector{rules.os, rules.arch};
        if (!backend.vendor.empty() && (is_built_in || has_driver_in(library_path(), backend))) {
            vendors.insert(backend.vendor);
        }
    }
    return not_hidden(rules, vendors);
}

int nvidia_release(const Rules &rules) {
    const Backend *cuda = named(rules.backends, "cuda");
    if (!cuda) return 0;
    for (const std::string &word : split(read_file(cuda->version_file).value_or(""), ' ')) {
        const size_t digits = word.find_first_not_of("0123456789");
        if ((digits == 3 || digits == 4) && word[digits] == '.') return std::stoi(word);
    }
    return 0;
}

}  // namespace choice
