// Has the runner test a module, and keeps the verdict in the files that the Python loader uses too.
#pragma once

#include "installation.hpp"

namespace choice {

struct Trial {
    // All that the verdict depends on.
    Json identity;
    // The second as it is named in the tree.
    Text name, cpu_module;
    // For a GPU: the card's name, the steps that load its module, and the types to test if not all.
    Text card;
    Texts steps, only;
    // For a CPU module.
    Text receipt;
};

// Why not to use that CPU module. Empty for a pass.
Text cpu_objection(const Installation &installation, const Json &host, const Json &module);
// Throws an Error if the user's setting is wrong.
double selftest_seconds(const Rules &rules, bool on_gpu);

struct Objection {
    // Why not to use the module. Empty for a pass.
    Text reason;
    // If there are any, the reason holds for these rare types alone.
    Texts types;
};
// From the remembered verdict, or from a new one.
Objection objection(const Installation &installation, const Trial &trial);

}  // namespace choice
