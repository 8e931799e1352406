// Holds each installed file to its hash, so that damage is not blamed on a CPU or a driver.
#pragma once

#include "find/installation.hpp"

namespace choice {

std::vector<std::string> damaged_files(const Installation &installation);
std::string describe_damage(const std::vector<std::string> &paths);
// Names damaged files, if there are any, before what may have come of them.
std::string with_damage(const Installation &installation, const std::string &message);

}  // namespace choice
