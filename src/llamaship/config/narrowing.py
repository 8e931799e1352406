"""What a local build of a GPU's module does differently from a release."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Narrowing:
    architectures: str | None = None
    flash_attention: bool = True
    toolkit: Path | None = None
    targets: str | None = None

    @property
    def by_section(self) -> dict[str, list[str]]:
        """As on the command line, by the section of the variants that take them."""
        both = [] if self.flash_attention else ["--no-flash-attention"]
        cuda = [] if self.architectures is None else ["--cuda-archs", self.architectures]
        toolkit = ["--cuda-toolkit", str(self.toolkit)] if self.toolkit else []
        rocm = [] if self.targets is None else ["--rocm-targets", self.targets]
        return {"cuda": cuda + both + toolkit, "rocm": rocm + both}

    @property
    def arguments(self) -> list[str]:
        cuda, rocm = self.by_section.values()
        return cuda + [word for word in rocm if word not in cuda]
