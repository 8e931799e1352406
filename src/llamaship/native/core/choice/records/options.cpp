#include "records/options.hpp"

namespace choice {

namespace {

Action action_named(const std::string &name) {
    const std::map<std::string, Action> actions = {
        {"load", Action::load},   {"doctor", Action::doctor}, {"selftest", Action::selftest},
        {"reset", Action::reset}, {"choose", Action::choose},
    };
    if (!actions.count(name)) throw Error("there is no action " + name);
    return actions.at(name);
}

void read_option(const Json &json, const std::string &key, Options &options) {
    if (key == "action") {
        std::string name;
        require(json, key, name);
        options.action = action_named(name);
    } else if (key == "cpu") {
        accept(json, key, options.cpu);
    } else if (key == "gpu") {
        accept(json, key, options.gpu);
    } else if (key == "cpu_only") {
        accept(json, key, options.is_cpu_only);
    } else if (key == "packages") {
        accept(json, key, options.packages);
    } else if (key == "toolkits") {
        accept(json, key, options.toolkits);
    } else if (key == "library_folders") {
        accept(json, key, options.library_folders);
    } else if (key == "cpu_variants") {
        require(json, key, options.cpu_variants.emplace());
    } else if (key == "gpu_variants") {
        require(json, key, options.gpu_variants.emplace());
    } else if (key == "steps") {
        accept(json, key, options.wants_steps);
    } else if (key == "setup") {
        accept(json, key, options.setup);
    } else if (key == "patience") {
        accept(json, key, options.patience);
    } else if (key != "format_version") {
        throw Error("there is no option " + key);
    }
}

}  // namespace

Options read_options(const std::string &text) {
    const Json json = parse(text);
    if (!has(json, "format_version") || json["format_version"] != 1) {
        throw Error("the options must be a JSON object whose format_version is 1");
    }
    Options options;
    try {
        for (const auto &item : json.items()) read_option(json, item.key(), options);
    } catch (const Misshapen &error) {
        throw Error(std::string("the options have ") + error.what());
    }
    options.cpu = lowered(trimmed(options.cpu));
    options.gpu = lowered(trimmed(options.gpu));
    return options;
}

}  // namespace choice
