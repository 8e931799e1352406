"""The licence texts of what was really compiled."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from llamaship.cache import Cache
from llamaship.config.schema import License
from llamaship.errors import InputError
from llamaship.source import built_in_tree
from llamaship.toolchain import Toolchain

# What lies below a folder of such a name is someone else's code.
_BUNDLED = {"vendor", "third_party", "third-party", "3rdparty", "external"}
_LICENCE_FILES = ("LICENSE", "LICENCE", "COPYING", "UNLICENSE")


class Notices:
    def __init__(
        self,
        notices: Mapping[str, License],
        source: Path,
        toolchain: Toolchain,
        toolkit: Path,
        cache: Cache,
    ) -> None:
        """Raises, before anything is compiled, if the text of a notice that may apply is lost."""
        self._source = source
        self._toolchain = toolchain
        self._toolkit = toolkit
        self._cache = cache
        self._notices = {
            name: notice
            for name, notice in notices.items()
            if notice.compiler in (None, toolchain.pin.compiler)
            if not notice.covers or any(any(source.glob(pattern)) for pattern in notice.covers)
        }
        self._texts = {name: self._text(name, notice) for name, notice in self._notices.items()}

    def of(self, compiled: Collection[str]) -> dict[str, bytes]:
        """By name. `compiled` holds paths in the source."""
        texts = {}
        unclaimed = set(compiled)
        for name, notice in self._notices.items():
            patterns = notice.covers or _own_folder(notice)
            covered = {path for path in compiled if _matches(path, patterns)}
            unclaimed -= covered
            if covered or not notice.covers:
                texts[name] = self._texts[name]
        bundled = sorted(path for path in unclaimed if _BUNDLED & set(PurePosixPath(path).parts))
        files = {path: self._licence_beside(PurePosixPath(path)) for path in bundled}
        if bare := [path for path, file in files.items() if not file]:
            raise InputError(
                f"this llama.cpp compiles bundled code that has no notice: {', '.join(bare[:5])}. "
                "Say where its licence is, and what that `covers`, under `licenses` in "
                "recipes/bundled.yaml."
            )
        return {file.parent.name: file.read_bytes() for file in files.values() if file} | texts

    def _licence_beside(self, path: PurePosixPath) -> Path | None:
        """The nearest one in the bundled library's own folders."""
        for folder in path.parents:
            if folder.name in _BUNDLED:
                break
            for file in sorted((self._source / folder).iterdir()):
                if file.name.upper().startswith(_LICENCE_FILES) and file.is_file():
                    return file
        return None

    def _text(self, name: str, notice: License) -> bytes:
        if notice.package:
            files = list(self._toolchain.licenses.glob(f"{notice.package}/**/{notice.file}"))
        elif notice.in_toolkit:
            # A late CCCL's headers only name their licence, so the toolchain holds an earlier one.
            files = list(self._toolchain.prefix.glob(notice.file))
            files = files or list(self._toolkit.glob(notice.file))
        else:
            files = list(self._source.glob(notice.file))
            # A binding's package may hold a library without its licence file.
            if not files and notice.covers:
                files = list(built_in_tree(self._cache).glob(notice.file))
        if text := next(filter(bytes.strip, _excerpts(sorted(files), notice)), None):
            return text
        raise InputError(
            f"the licence of {name} is not in {notice.file} at this pin; "
            f"say where it is under licenses.{name} in your recipe"
        )


def _own_folder(notice: License) -> list[str]:
    """A notice that lies in a bundled library is for that library."""
    folder = PurePosixPath(notice.file).parent
    return [f"{folder}/*"] if _BUNDLED & set(folder.parent.parts) else []


def _matches(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def _excerpts(files: Iterable[Path], notice: License) -> Iterable[bytes]:
    for file in files:
        text = file.read_bytes()
        if notice.start:
            text = b"".join(text.partition(notice.start.encode())[1:])
        if notice.end:
            text = text.partition(notice.end.encode())[0]
        yield text
