"""What a row of the table of backends says, and what a backend's module is given."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from ..._types import Card, Host


class Driver(NamedTuple):
    """A driver that the runner can ask for its cards, with the step of the backend's name."""

    library: str
    windows_library: str
    # What to say if it is not installed. The dynamic linker's words go between the braces.
    absent: str
    # By the driver's error code: why a sound driver has no card, and what is wrong with another.
    no_device: Mapping[int, str]
    faults: Mapping[int, str]


class Listing(Protocol):
    host: Host

    def ask(self, backends: list[str]) -> None: ...
    def probe(self, backend: str, driver: Driver) -> list[list[str]]: ...
    def note(self, backend: str, problem: str) -> None: ...
    def add_card(self, vendor: str, name: str, uuid: str) -> Card: ...


class Backend(NamedTuple):
    # As in ggml-NAME. It is also the name of its recipe.
    name: str
    title: str
    list_cards: Callable[[Listing], None]
    no_card: str
    # The start of ggml's variables for working round a driver's faults.
    switches: str
    # A backend for one vendor's cards is preferred to one for any.
    vendor: str | None = None
    # Keys of a card: one that it must have, its place in the driver's list, and its driver.
    card_key: str = "name"
    index_key: str = ""
    driver_key: str = ""
    # The variable that tells the module which cards to use, if it cannot be told afterwards.
    visible_devices: str = ""
    # An OS and an architecture.
    only_on: tuple[str, str] | None = None
    # Otherwise only the module knows a card's name.
    names_its_cards: bool = True
    # By a part of a device's name: why the gate cannot run there.
    unfit_devices: Mapping[str, str] = {}
    has_software_device: bool = False
    # Whether some cards round activations as coarsely as FP8 and FP4 weights are.
    rounds_to_weight_type: bool = False
