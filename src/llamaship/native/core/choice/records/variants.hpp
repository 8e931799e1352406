// What the descriptors in components/ say.
#pragma once

#include <memory>

#include "records/host.hpp"

namespace choice {

// A folder that holds a runtime, or one wheel's part of it.
struct Folder {
    std::string root;
    std::string libraries;
    // All files lie in one folder, in place of lib/, share/ and components/.
    bool is_flat = false;

    // Of a file that is named as in the tree.
    std::string path(const std::string &name) const;
};

// The part that every installed descriptor has.
struct Component {
    Folder folder;
    std::string version;
    // The hash of the core that it was tested with.
    std::string core;
    // The SHA-256 of each, by its name in the tree.
    std::map<std::string, std::string> files;
    // The descriptor as it was read, for the report.
    std::shared_ptr<const Json> descriptor;
};

struct Module : Component {
    std::string file;
    std::string status;

    std::string path() const { return folder.path(file); }
};

struct KnownFault {
    std::string reason;
    std::vector<std::string> with_flags;
    std::vector<std::string> without_flags;
    std::vector<int> sve_bits_other_than;
};

struct CpuVariant {
    std::string name;
    int rank = 0;
    std::vector<std::string> needs;
    std::vector<KnownFault> known_faults;
    // Each is a cpu_id or its start. There, variants of lower rank come first.
    std::vector<std::string> slower_on;
    // Empty unless it is installed.
    Module module;
};

struct CudaCode {
    std::string toolkit;
    std::vector<std::string> native;
    std::vector<std::string> ptx;
    std::string compression;
};

struct GpuVariant {
    std::string name;
    int rank = 0;
    Target target;
    std::string backend;
    // The extra that installs it.
    std::string extra;
    std::optional<CudaCode> cuda;
    // Of a ROCm module.
    std::vector<std::string> gfx_targets;
    // Those that do not ship, each after those that it needs.
    std::vector<std::string> libraries;
    // Empty unless it is installed.
    Module module;
};

struct Core : Component {
    std::string commit;
    std::string runner;
    std::string selftest_data;
    // Every GPU variant that the release has for this platform.
    std::vector<GpuVariant> gpu_offers;
};

void from_json(const Json &json, Component &component);
void from_json(const Json &json, Module &module);
void from_json(const Json &json, KnownFault &fault);
void from_json(const Json &json, CpuVariant &variant);
void from_json(const Json &json, CudaCode &code);
void from_json(const Json &json, GpuVariant &variant);
void from_json(const Json &json, Core &core);

}  // namespace choice
