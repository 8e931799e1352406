// The runtime that these libraries belong to: its rules and descriptors.
#pragma once

#include "records/rules.hpp"
#include "records/variants.hpp"

namespace choice {

// `libraries` is the folder of the core's libraries.
Folder folder_around(const std::string &libraries);
Rules read_rules(const Folder &folder);

struct Installation {
    Rules rules;
    Core core;
    std::vector<CpuVariant> cpus;
    std::vector<GpuVariant> gpus;

    // `packages` are searched if the core's folder has no CPU module. pex, Bazel and Nix give each
    // wheel a folder of its own. Throws an Error that names a descriptor that is missing or damaged.
    Installation(const std::string &libraries, const std::vector<std::string> &packages);

    std::vector<const Component *> components() const;
    // Of a file of any component, by its name in the tree.
    std::string path(const std::string &name) const;

   private:
    void add_modules(const Folder &folder);
};

}  // namespace choice
