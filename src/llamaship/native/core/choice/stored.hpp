// What is kept for this machine, in the files that the Python loader's _stored.py describes.
#pragma once

#include "installation.hpp"

namespace choice {

// Those to read.
Texts verdict_folders(const Rules &rules);
// Empty if there is none.
Text writable_verdict_folder(const Rules &rules);
// In one step. Where nothing can be written, nothing is.
void store(const Text &folder, const Text &name, const Text &text);

bool is_suspect(const Rules &rules, const Text &variant);
Text receipt(const Texts &paths, const Json &identity);
bool has_receipt(const Rules &rules, const Text &variant, const Text &text);

// What `tune` found on this machine, or null.
Json tuning(const Installation &installation, const Json &host);

}  // namespace choice
