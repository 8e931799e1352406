// Holds each installed file to its hash, so that damage is not blamed on a CPU or a driver.
#pragma once

#include "common.hpp"

namespace choice {

// Names damaged files, if there are any, before what may have come of them.
Text with_damage(const Text &message);

}  // namespace choice
