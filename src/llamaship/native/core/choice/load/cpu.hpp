// Takes a CPU module into use: choose, test where that is due, then load.
#pragma once

#include "load/session.hpp"

namespace choice {

// Loading would have ended the caller's process.
struct WouldCrash : Error {
    using Error::Error;
};

// The best one by the rules. Throws an Error that says why there is none.
std::string best_cpu(const Session &session);
// The first that works. Notes in the session each that was tried in vain.
std::string load_cpu(Session &session);
// Why better ones than that are not in use, or nothing.
std::string why_not_better(const Session &session, const std::string &cpu);

// For the doctor, in place of loading. Throws an Error if the runner refuses, or else WouldCrash.
void open_in_child(Session &session, const std::vector<std::string> &steps);

}  // namespace choice
