// This machine, described exactly as the Python loader's _host.py and _gpu_signs.py describe it.
#pragma once

#include "installation.hpp"

namespace choice {

Json describe_host(const Rules &rules);
// The vendors whose device files are there. No driver is opened.
Json gpu_signs(const Rules &rules);
// The absolute folders in which the dynamic linker was told to look.
Texts library_path();

}  // namespace choice
