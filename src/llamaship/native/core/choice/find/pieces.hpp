// A registry takes no large package, so a GPU module may come in pieces: FILE.piece1, FILE.piece2 and so on.
#pragma once

#include "records/variants.hpp"

namespace choice {

// The npm packages that add to the one in this folder. They lie beside it, and their names start with its own.
std::vector<std::string> packages_beside(const std::string &folder);

bool is_in_pieces(const Component &component, const std::string &name);
// The path at which to open it. Pieces are joined once, in the user's cache.
std::string whole_module(const Module &module);

}  // namespace choice
