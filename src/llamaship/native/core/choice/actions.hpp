// What each action does, from the steps in the folders beside this file.
#pragma once

#include "report/findings.hpp"

namespace choice {

// For `load`, `findings.cpu` may name a variant that an earlier call has loaded. An error is noted in
// the findings, with what was found before it.
void act(Session &session, Findings &findings);

}  // namespace choice
