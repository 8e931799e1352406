// share/rules.json: the tables in llamaship/tables/, and the words that both evaluators use.
#pragma once

#include "records/json.hpp"

namespace choice {

using Version = std::pair<long, long>;

Version version_in(const std::string &text);

// A CPU flag, and where the CPU or the OS tells of it.
struct Flag {
    std::string name;
    // For CPUID, with the bits of XCR0 that the OS must have set.
    uint32_t leaf = 0;
    uint32_t subleaf = 0;
    uint32_t state = 0;
    // Which of CPUID's registers, or of Linux's words of capabilities.
    size_t word = 0;
    unsigned bit = 0;
    // Empty for a flag that every Mac has.
    std::string sysctl;
    // For IsProcessorFeaturePresent. 0 for a flag that Windows always has.
    uint32_t feature = 0;
};

// llamaship/tables/backends.py describes each field.
struct Backend {
    std::string name;
    std::string title;
    std::string no_card;
    std::string switches;
    std::string vendor;
    std::vector<std::string> only_on;
    std::string library;
    std::string absent;
    std::map<std::string, std::string> no_device;
    std::map<std::string, std::string> faults;
    std::string card_key;
    std::vector<std::string> signs;
    std::string version_file;
    std::string visible_devices;
    std::vector<std::string> hiding_variables;
    std::string full_precision;
    std::map<std::string, int> old_sdk_switches;
    std::vector<std::string> in_wheels;
    std::vector<std::string> toolkit_variables;
    std::vector<std::string> toolkits;
    std::vector<std::string> in_toolkits;
    std::string libraries_from;
    bool is_listed_by_toolkit = false;
};

struct Rules {
    std::string os;
    std::string arch;
    // The name of a function in detect/cpu.cpp.
    std::string detection;
    std::vector<Flag> flags;
    std::map<std::string, std::string> words;

    std::vector<Backend> backends;
    // By PCI's number in hexadecimal; and by that name, as a sentence has it.
    std::map<std::string, std::string> vendors;
    std::map<std::string, std::string> vendor_titles;
    std::vector<std::string> driver_folders;
    // Where Linux has a file for each GPU, and the folder that says whose each is.
    std::string render_nodes;
    std::string render_classes;
    std::vector<std::string> software_types;
    std::map<std::string, std::string> software_variables;

    // By a version of CUDA's driver API.
    std::map<std::string, int> driver_releases;
    Version zstd_driver;
    Version doubtful_driver;

    std::vector<std::string> out_of_resource_messages;

    std::string say(const std::string &key, std::map<std::string, std::string> values = {}) const;
};

void from_json(const Json &json, Flag &flag);
void from_json(const Json &json, Backend &backend);
void from_json(const Json &json, Rules &rules);

}  // namespace choice
