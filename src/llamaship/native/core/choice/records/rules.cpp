#include "records/rules.hpp"

namespace choice {

Version version_in(const std::string &text) {
    std::vector<long> numbers = numbers_in(text);
    numbers.resize(2);
    return {numbers[0], numbers[1]};
}

std::string Rules::say(const std::string &key, std::map<std::string, std::string> values) const {
    if (!words.count(key)) throw Misshapen(key);
    values.insert({{"release", SHIP_RELEASE}, {"prefix", SHIP_PREFIX}});
    return fill(words.at(key), values);
}

void from_json(const Json &json, Flag &flag) {
    require(json, "name", flag.name);
    accept(json, "leaf", flag.leaf);
    accept(json, "subleaf", flag.subleaf);
    accept(json, "state", flag.state);
    accept(json, "word", flag.word);
    accept(json, "bit", flag.bit);
    accept(json, "sysctl", flag.sysctl);
    accept(json, "feature", flag.feature);
    if (flag.bit >= 64) throw Misshapen("bit");
}

void from_json(const Json &json, Backend &backend) {
    require(json, "name", backend.name);
    require(json, "title", backend.title);
    require(json, "no_card", backend.no_card);
    require(json, "switches", backend.switches);
    accept(json, "vendor", backend.vendor);
    accept(json, "only_on", backend.only_on);
    accept(json, "library", backend.library);
    accept(json, "absent", backend.absent);
    accept(json, "no_device", backend.no_device);
    accept(json, "faults", backend.faults);
    accept(json, "card_key", backend.card_key);
    accept(json, "signs", backend.signs);
    accept(json, "version_file", backend.version_file);
    accept(json, "visible_devices", backend.visible_devices);
    accept(json, "hiding_variables", backend.hiding_variables);
    accept(json, "full_precision", backend.full_precision);
    accept(json, "old_sdk_switches", backend.old_sdk_switches);
    accept(json, "in_wheels", backend.in_wheels);
    accept(json, "toolkit_variables", backend.toolkit_variables);
    accept(json, "toolkits", backend.toolkits);
    accept(json, "in_toolkits", backend.in_toolkits);
    accept(json, "libraries_from", backend.libraries_from);
    accept(json, "is_listed_by_toolkit", backend.is_listed_by_toolkit);
}

void from_json(const Json &json, Rules &rules) {
    require(json, "os", rules.os);
    require(json, "arch", rules.arch);
    require(json, "detection", rules.detection);
    require(json, "flags", rules.flags);
    require(json, "words", rules.words);
    require(json, "backends", rules.backends);
    require(json, "vendors", rules.vendors);
    require(json, "vendor_titles", rules.vendor_titles);
    require(json, "driver_folders", rules.driver_folders);
    require(json, "render_nodes", rules.render_nodes);
    require(json, "render_classes", rules.render_classes);
    require(json, "software_types", rules.software_types);
    require(json, "software_variables", rules.software_variables);
    require(json, "driver_releases", rules.driver_releases);
    require(json, "zstd_driver", rules.zstd_driver);
    require(json, "doubtful_driver", rules.doubtful_driver);
    require(json, "out_of_resource_messages", rules.out_of_resource_messages);
}

}  // namespace choice
