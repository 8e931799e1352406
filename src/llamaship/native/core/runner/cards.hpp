// Lists one backend's cards. Each file in backends/ is named for its row of the table of backends,
// and has one Lister. Their few declarations are the drivers' stable ABI, so the core needs no SDK.
#pragma once

#include "choice/installation.hpp"

namespace choice {

class Listing {
   public:
    Listing(const Rules &rules, const Text &backend, Json host) : rules(rules), host(std::move(host)), row(rules.backend(backend)) {}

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
    void note(const Text &problem);
    Json &add_card(const Text &vendor, const char *name, const Text &uuid);
    // The card that another backend has listed under that UUID, or null.
    Json *twin(const Text &uuid);

    const Rules &rules;
    Json host;
    Text driver_file;

   private:
    const Json &row;
    void *library = nullptr;
};

Text hex_of(const uint8_t (&bytes)[16]);

struct Lister {
    Lister(const char *backend, void (*list)(Listing &));
};

}  // namespace choice
