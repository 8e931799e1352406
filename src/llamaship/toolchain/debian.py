"""Debian's packages, unpacked without root: conda-forge has no QEMU, and no nvcc before 12.0."""

import email
import lzma
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from packageurl.contrib.purl2url import build_deb_download_url

from llamaship.config.pins import Debian, LockedDeb
from llamaship.errors import InputError
from llamaship.progress import Advance
from llamaship.toolchain.download import download

# Debian's own names the system's folders.
NVCC_PROFILE = """\
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
"""


def install(pin: Debian, folder: Path, advance: Advance) -> None:
    mirror = _mirror()
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        for done, package in enumerate(pin.packages):
            advance(done, len(pin.packages))
            url = f"{mirror}/{package.file}"
            _unpack(download(url, scratch / "package.deb", package.sha256), scratch)
        for place, patterns in pin.toolkit.items():
            (folder / place).mkdir(parents=True, exist_ok=True)
            for pattern in patterns:
                if not (files := list(scratch.glob(pattern))):
                    raise InputError(f"debian.toolkit: no package of the pin holds {pattern}")
                for file in files:
                    file.rename(folder / place / file.name)
    if (folder / "bin" / "nvcc").exists():
        (folder / "bin" / "nvcc.profile").write_text(NVCC_PROFILE, encoding="utf-8")


def _unpack(deb: Path, folder: Path) -> None:
    """A package is an ar archive, whose members have headers of 60 bytes and even lengths."""
    with deb.open("rb") as file:
        file.seek(len(b"!<arch>\n"))
        while not (header := file.read(60)).startswith(b"data.tar"):
            file.seek((int(header[48:58]) + 1) // 2 * 2, os.SEEK_CUR)
        with tarfile.open(fileobj=file, mode="r|*") as tar:
            # Debian 12's Python has no filters; the package has the pinned hash either way.
            tar.extraction_filter = getattr(tarfile, "tar_filter", None)
            tar.extractall(folder)


def solve(pin: Debian) -> tuple[LockedDeb, ...]:
    mirror = _mirror()
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for component in ("main", "non-free"):
            url = f"{mirror}/dists/{pin.suite}/{component}/binary-amd64/Packages.xz"
            index = lzma.decompress(download(url, Path(scratch, "index")).read_bytes())
            for fields in map(email.message_from_bytes, index.split(b"\n\n")):
                if (name := fields["Package"]) in pin.names:
                    found[name] = LockedDeb(file=fields["Filename"], sha256=fields["SHA256"])
    if missing := [name for name in pin.names if name not in found]:
        raise InputError(f"Debian {pin.suite} has no package {', '.join(missing)}")
    return tuple(found[name] for name in pin.names)


def _mirror() -> str:
    mirrors = os.environ.get("LLAMASHIP_DEBIAN_MIRROR", "").split()
    if not mirrors and shutil.which("apt-get"):
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        mirrors = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return mirrors[0].rstrip("/") if mirrors else _debians_own()


def _debians_own() -> str:
    # The library's guess at a package's folder is wrong for most, but the pin has that.
    example = build_deb_download_url("pkg:deb/debian/example@1?arch=amd64")
    return str(example).partition("/pool/")[0]
