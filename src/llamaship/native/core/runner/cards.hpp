// Lists one backend's cards. Each file in backends/ is named for its row of the table of backends, and
// has one Lister.
#pragma once

#include "records/host.hpp"
#include "records/rules.hpp"
#include "system/files.hpp"

namespace choice {

class Listing {
   public:
    Listing(const Rules &rules, const Backend &backend, Host &host) : rules(rules), backend(backend), host(host) {}

    // Returns false, and notes why, if the driver is not installed.
    bool open_driver(const char *symbol);
    template <typename Function>
    bool find(const char *name, Function &function) const {
        function = reinterpret_cast<Function>(library_symbol(library, name));
        return function != nullptr;
    }
    // Notes what the driver's error code means.
    void fail(int code);
    // Of a driver that misbehaves.
    void note(const std::string &problem);
    Card &add_card(const std::string &vendor, const char *name, const std::string &uuid);
    // The card that another backend has listed under that UUID, or null.
    Card *twin(const std::string &uuid);

    const Rules &rules;
    const Backend &backend;
    Host &host;
    // The driver's file, if it is not where the dynamic linker looks.
    std::string driver_file;
    // A card of theirs is hidden, unless their own backend has listed it.
    std::vector<std::string> hiding_vendors;

   private:
    void *library = nullptr;
};

std::string hex_of(const uint8_t (&bytes)[16]);

struct Lister {
    Lister(const char *backend, void (*list)(Listing &));
};

}  // namespace choice
