// Keeps weight types that a card gets wrong away from it, whichever binding opens a model.
#pragma once

#include <string>

#include "ggml.h"

namespace choice {

// From the GPUs that are registered now. Call it before any model is opened.
void withhold(const std::string &type, const std::string &reason);
// Null unless the type is withheld.
const char *why_withheld(ggml_type type);

}  // namespace choice
