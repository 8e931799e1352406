// Remembers each self-test's verdict, by module and hardware, until a tested byte changes.
#pragma once

#include "find/installation.hpp"
#include "system/files.hpp"
#include "test/selftest.hpp"

namespace choice {

// The place of one verdict.
class Memory {
   public:
    // `key` holds all that the verdict depends on, but for the contents of the tested files.
    Memory(const Installation &installation, const std::string &variant, std::string key);

    // Whether a test has failed under this key, whatever has become of the files since.
    bool has_failure() const;
    std::optional<Verdict> recall() const;
    // Runs the test and keeps what it finds, if that is conclusive. Where nothing can be written, nothing is.
    Verdict find_out(const std::vector<std::string> &tested_files, const std::function<Verdict()> &test) const;
    // Null if there can be none. It is not locked yet.
    OpenFile open_lock() const;

   private:
    struct Record;

    std::vector<Record> records() const;
    void store(const Record &record) const;

    const Installation &installation;
    std::string key;
    std::string file;
};

// Returns how many there were.
int forget_verdicts();

}  // namespace choice
