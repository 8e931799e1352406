"""Debian's packages, unpacked without root, for what conda-forge lacks, such as QEMU."""

import email
import lzma
import os
import shutil
import subprocess
import tarfile
import tempfile
from datetime import timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlsplit

from packageurl.contrib.purl2url import build_deb_download_url

from llamaship.config.pins import Debian, LockedDeb
from llamaship.errors import InputError
from llamaship.progress import Advance
from llamaship.toolchain.download import NotFoundError, download
from llamaship.toolchain.layout import arrange

# A time stands for the last snapshot before it, and one is taken every six hours.
_IMPORT_DELAY = timedelta(hours=6)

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
            _unpack(_fetch(package, mirror, pin.snapshot, scratch / "package.deb"), scratch)
        arrange(pin.toolkit, scratch, folder, "debian")
    if (folder / "bin" / "nvcc").exists():
        (folder / "bin" / "nvcc.profile").write_text(NVCC_PROFILE, encoding="utf-8")


def _fetch(package: LockedDeb, mirror: str, snapshot: str | None, path: Path) -> Path:
    try:
        return download(f"{mirror}/{package.file}", path, package.sha256)
    except NotFoundError:
        if not snapshot:
            raise
    return download(f"{_snapshots()}/{snapshot}/{package.file}", path, package.sha256)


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


def solve(pin: Debian) -> Debian:
    suite = f"{_mirror()}/dists/{pin.suite}"
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        release = download(f"{suite}/Release", Path(scratch, "index")).read_bytes()
        for component in ("main", "non-free"):
            url = f"{suite}/{component}/binary-{pin.arch}/Packages.xz"
            index = lzma.decompress(download(url, Path(scratch, "index")).read_bytes())
            for fields in map(email.message_from_bytes, index.split(b"\n\n")):
                if (name := fields["Package"]) in pin.names:
                    found[name] = LockedDeb(file=fields["Filename"], sha256=fields["SHA256"])
    if missing := [name for name in pin.names if name not in found]:
        raise InputError(f"Debian {pin.suite} has no package {', '.join(missing)}")
    written = parsedate_to_datetime(email.message_from_bytes(release)["Date"])
    snapshot = f"{written + _IMPORT_DELAY:%Y%m%dT%H%M%SZ}"
    packages = tuple(found[name] for name in pin.names)
    return pin.model_copy(update={"packages": packages, "snapshot": snapshot})


def _snapshots() -> str:
    """The service has a host beside that of Debian's own mirror."""
    own = urlsplit(_debians_own())
    usual = f"https://snapshot.{own.netloc.partition('.')[2]}/archive{own.path}"
    return (os.environ.get("LLAMASHIP_DEBIAN_SNAPSHOTS", "").strip() or usual).rstrip("/")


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
