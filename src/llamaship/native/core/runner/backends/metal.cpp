#include "../cards.hpp"

// Every arm64 Mac has one GPU, and the self-test shows whether it works.
static const choice::Lister metal("metal", [](choice::Listing &listing) {
    if (listing.host.at("os") == "macos" && listing.host.at("arch") == "aarch64") listing.add_card("apple", "Apple GPU", "");
});
