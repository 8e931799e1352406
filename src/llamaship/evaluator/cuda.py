"""Which cards and drivers a CUDA module has code for, by NVIDIA's rules of compatibility."""

from llamaship.evaluator.records import Card, CudaCode, Host
from llamaship.evaluator.words import say
from llamaship.loader._find.system import version

ZSTD_DRIVER = (12, 4)
# The first Linux driver for each version of the driver's API.
DRIVER_RELEASES = {
    (11, 0): 450,
    (11, 8): 520,
    (12, 0): 525,
    (12, 4): 550,
    (12, 9): 575,
    (13, 0): 580,
}
# Driver 525 gave wrong output with a later toolkit of CUDA 12, and right with 11 (ollama 6556).
DOUBTFUL_DRIVER = (12, 0)


def capability(arch: str) -> tuple[int, int]:
    """Of nvcc's name for it, such as 86 or 120a."""
    return divmod(int(arch.rstrip("af")), 10)


def least_driver(code: CudaCode, card: Card | None = None) -> tuple[int, int] | None:
    """The oldest driver API on which the code runs on that card. None if there is none."""
    toolkit = version(code["toolkit"])
    floor = max((toolkit[0], 0), ZSTD_DRIVER if code["compression"] == "zstd" else (0, 0))
    if card is None:
        return floor
    own = version(card.get("compute_capability") or "0")

    def fits(arch: str, oldest: tuple[int, int]) -> bool:
        built = capability(arch)
        return built == own if arch.endswith("a") else oldest <= built <= own

    if any(fits(arch, (own[0], 0)) for arch in code["native"]):
        return floor
    # ggml launches kernels as for the module's newest architecture that is not past the card's.
    # Older PTX has other tile sizes, and lacks some of those kernels.
    held = map(capability, [*code["native"], *code["ptx"]])
    assumed = max((built for built in held if built <= own), default=own)
    # The driver compiles PTX, and knows none that is newer than itself.
    if any(fits(arch, assumed) for arch in code["ptx"]):
        return max(floor, toolkit)
    return None


def driver_name(api: tuple[int, int]) -> str:
    key = "numbered_driver" if api in DRIVER_RELEASES else "some_driver"
    return say(key, number=DRIVER_RELEASES.get(api), api=f"{api[0]}.{api[1]}")


def cuda_rejection(host: Host, code: CudaCode, card: Card) -> str | None:
    least = least_driver(code, card)
    driver = host.get("cuda_driver")
    if least is None:
        return say("no_code", card=card["name"], capability=card["compute_capability"])
    if not driver or version(driver) < least:
        key = "old_driver" if driver else "no_driver"
        return say(key, driver=driver_name(least), card=card["name"], found=driver)
    return None


def is_doubtful(host: Host, code: CudaCode) -> bool:
    """Whether it runs on this driver, but one from an older toolkit is safer."""
    driver = version(host.get("cuda_driver") or "0")
    return driver == DOUBTFUL_DRIVER and version(code["toolkit"]) > driver
