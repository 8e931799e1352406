// Whether this machine seems to have a GPU, from a few file names. No driver is opened.
#pragma once

#include "records/rules.hpp"

namespace choice {

// Whether the user has set one of its vendor's variables for that, and has named no card in it.
bool hides_cards(const Backend &backend);
bool hides_all_cards(const Backend &backend);
// The vendors whose device files are there.
std::vector<std::string> gpu_signs(const Rules &rules);
// Also counts a driver that the user has put on the library path, and a GPU that each such machine has.
std::vector<std::string> gpu_signs_or_drivers(const Rules &rules);
// Such as 535, or 0 if it is not known.
int nvidia_release(const Rules &rules);

}  // namespace choice
