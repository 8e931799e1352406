// Decides when a module is tested, and what a verdict means for it.
#pragma once

#include "load/opening.hpp"
#include "test/verdicts.hpp"

namespace choice {

class Trial {
   public:
    static Trial of_cpu(Session &session, const CpuVariant &variant);
    // `helper` is the CPU module beside it.
    static Trial of_card(Session &session, const GpuVariant &variant, size_t card, const CpuVariant &helper);

    // The remembered verdict, or a new one if one is due.
    Verdict verdict();
    Verdict verdict_anew();
    // Why not to use the module. Empty for a pass.
    std::string objection(const Verdict &verdict) const;

    // Such as "cu12 on A10".
    std::string title() const { return variant + place; }
    std::string time_limit() const;

   private:
    Trial(Session &session, const std::string &variant, const Json &identity, const CpuVariant &cpu, double seconds);

    Verdict test_in_turn();

    Session &session;
    std::string variant;
    Memory memory;
    Selftest selftest;
    std::vector<std::string> tested_files;
    // " on " and the card's name.
    std::string place;
    // It was run before its release, so only a failure here casts doubt on it.
    bool is_trusted = false;
};

}  // namespace choice
