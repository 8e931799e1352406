"""Every arm64 Mac has one GPU, and the self-test shows whether it works."""

from .row import Listing


def list_cards(listing: Listing) -> None:
    if (listing.host["os"], listing.host["arch"]) == ("macos", "aarch64"):
        listing.add_card("apple", "Apple GPU", "")
