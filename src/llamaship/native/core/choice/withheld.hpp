// Keeps weight types that a card gets wrong away from it, whichever binding opens a model.
#pragma once

#include "common.hpp"
#include "ggml.h"

namespace choice {

// From the GPUs that are registered now. Call it before any model is opened.
void withhold(const Text &type, const Text &reason);
// Null unless the type is withheld.
const char *why_withheld(ggml_type type);

}  // namespace choice
