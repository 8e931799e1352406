// A machine, as the report has it. llamaship/evaluator/records.py describes the same keys.
#pragma once

#include <optional>

#include "records/json.hpp"

namespace choice {

// Where a build runs. Outside Linux there is no libc.
struct Target {
    std::string os;
    std::string arch;
    std::string libc;
};

struct Card {
    std::string vendor;
    std::string name;
    std::string uuid;
    std::string compute_capability;
    // Such as gfx1100, if ROCm lists it.
    std::string gfx_target;
    // Whether it has Vulkan 1.2, if a Vulkan driver lists it.
    std::optional<bool> vulkan;
    // discrete, integrated, software or other; empty if no driver says.
    std::string kind;
    // The user has named it in the backend's variable for visible devices.
    bool is_named = false;
    // By backend: its place in that driver's list, and the driver's version.
    std::map<std::string, int> indices;
    std::map<std::string, std::string> drivers;

    bool is_software() const { return kind == "software"; }
    bool is_integrated() const { return kind == "integrated"; }
    // Whether the user would expect it to be at work.
    bool is_wanted() const { return !is_software() || is_named; }
};

struct Host : Target {
    std::string cpu_model;
    // Of an x86 CPU: its vendor, family and model.
    std::string cpu_id;
    std::vector<std::string> cpu_flags;
    int sve_bits = 0;
    // Rosetta runs this process.
    bool is_translated = false;

    std::string cuda_driver;
    std::vector<Card> gpus;
    // By backend: why it has no card.
    std::map<std::string, std::string> gpu_problems;
    // The backends for which that is not for lack of one.
    std::vector<std::string> faulty_drivers;
    std::vector<std::string> unasked_drivers;
    // Vendors whose device files are there.
    std::vector<std::string> gpu_signs;
    // The versions of the kernel, which on a Mac holds the GPU's driver, and of drivers in it.
    std::string system_release;
};

void from_json(const Json &json, Target &target);
void from_json(const Json &json, Card &card);
void to_json(Json &json, const Card &card);
void from_json(const Json &json, Host &host);
void to_json(Json &json, const Host &host);

}  // namespace choice
