#include "../cards.hpp"

// Every arm64 Mac has one GPU, and the self-test shows whether it works.
static const choice::Lister METAL("metal", [](choice::Listing &listing) {
    if (listing.host.os == "macos" && listing.host.arch == "aarch64") listing.add_card("apple", "Apple GPU", "");
});
