"""A release's version as npm and NuGet must have it."""

from packaging.version import Version

_STAGES = {"a": "alpha", "b": "beta", "rc": "rc"}


def semver(text: str) -> str:
    """Versions that differ stay different.

    What SemVer has no place for goes into the pre-release label, because both clients ignore
    build metadata. So 1.2.3.post1 sorts before 1.2.3 there, and must be asked for exactly.
    """
    version = Version(text)
    further = list(version.release[3:])
    while further and not further[-1]:
        further.pop()
    label: list[object] = []
    if version.epoch:
        label += ["epoch", version.epoch]
    if further:
        label += ["revision", *further]
    if version.pre:
        label += [_STAGES[version.pre[0]], version.pre[1]]
    if version.post is not None:
        label += ["post", version.post]
    if version.dev is not None:
        # A number sorts before "alpha", as a development release does.
        label += ["dev", version.dev] if label else [0, "dev", version.dev]
    if version.local:
        label += ["local", version.local]
    numbers = f"{version.major}.{version.minor}.{version.micro}"
    return f"{numbers}-{'.'.join(map(str, label))}" if label else numbers
