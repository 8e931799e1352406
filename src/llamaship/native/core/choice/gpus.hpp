// Takes a GPU into use: ask the drivers, choose, test each card in a child process, then load.
#pragma once

#include <set>

#include "evaluator.hpp"
#include "verdicts.hpp"

namespace choice {

class Gpus {
   public:
    Gpus(const Installation &installation, Json host);
    // Loads the best variant that works, beside that CPU module. Returns what the user is to be told
    // of a GPU that goes unused, or nothing. Throws an Error if a GPU is forced and none works.
    Text load(const Json &cpu_module);

   private:
    void ask(const Json &backend);
    GpuChoice choose();
    Texts libraries(const Json &module) const;
    Trial trial(const Json &module, const Json &card, const Json &cpu_module) const;
    void register_cards(const Json &module, const std::vector<int> &cards) const;
    Texts causes(const GpuChoice &choice) const;

    const Installation &installation;
    const Rules &rules;
    Json host;
    const Text forced;
    Failures failed;
    std::set<Text> asked;
    // By backend: its driver's file.
    std::map<Text, Text> drivers;
};

}  // namespace choice
