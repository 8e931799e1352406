"""Opens the core and the chosen modules, by absolute path."""

from __future__ import annotations

import _thread
import ctypes
import os

from ._choice import say
from ._errors import FallbackWarning, LoadError
from ._gpu_signs import nvidia_release, signs_or_driver
from ._installation import PREFIX, Installation, forced, suspicion_file
from ._release import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._gpu.loading import Gpus

_DEEPBIND: int = getattr(os, "RTLD_DEEPBIND", 0)
_lock = _thread.allocate_lock()
_loaded: Runtime | None = None


class Runtime:
    """The llama.cpp of this process."""

    __slots__ = ("_gpus", "_shim", "commit", "cpu", "gpu", "gpu_devices", "lib_dir")

    def __init__(self, installation: Installation, cpu: str, shim: ctypes.CDLL) -> None:
        self.cpu = cpu
        self.gpu: str | None = None
        self.gpu_devices: tuple[str, ...] = ()
        self.lib_dir = installation.path("lib")
        self.commit = installation.core["commit"]
        self._shim = shim
        self._gpus: Gpus | None = None

    def __repr__(self) -> str:
        return f"<{NAME} cpu={self.cpu} gpu={self.gpu} commit={self.commit[:9]}>"


def load() -> Runtime:
    """Detects, chooses and loads. Later calls, from any thread, return the same runtime."""
    global _loaded  # noqa: PLW0603
    with _lock:
        if _loaded:
            return _loaded
        installation = Installation()
        runtime = load_cpu(installation)
        if installation.gpu_modules or forced("GPU") not in (None, "none"):
            complaint = _load_gpu(installation, runtime)
        else:
            complaint = _unserved_gpu(installation)
        _loaded = runtime
    rank = installation.modules[runtime.cpu]["rank"]
    failures = [
        f"{name} {reason}"
        for name, reason in installation.broken.items()
        if installation.modules[name]["rank"] > rank
    ]
    if failures and not forced("CPU"):
        _warn(f"{NAME} uses {runtime.cpu}, because {'; '.join(failures)}")
    if complaint:
        silence = "" if runtime.gpu else f" {PREFIX}_GPU=none silences this."
        _warn(f"{NAME} runs on {runtime.gpu or 'the CPU'}. {complaint}{silence}")
    return runtime


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, FallbackWarning, stacklevel=3)


def _load_gpu(installation: Installation, runtime: Runtime) -> str | None:
    if forced("GPU") == "none":
        return None
    from ._gpu.loading import Gpus

    gpus = runtime._gpus = Gpus(installation)
    choice = gpus.load(runtime._shim, runtime.cpu, binding_mode())
    runtime.gpu = choice.gpu
    runtime.gpu_devices = tuple(card["name"] for card in gpus.cards(choice))
    return gpus.advice()


def _unserved_gpu(installation: Installation) -> str | None:
    """With no GPU variant installed, no driver is opened and no process started."""
    if forced("GPU") or not installation.gpu_offers or not (vendors := signs_or_driver()):
        return None
    from ._gpu.advice import advice_without_wheel

    return advice_without_wheel(vendors, nvidia_release(), installation.gpu_offers)


def load_cpu(installation: Installation) -> Runtime:
    """Notes in `installation.broken` each variant that was tried in vain."""
    if forced("SELFTEST"):
        from ._selftest.verdicts import own_limit

        # A mistake in this setting is not to be taken for a variant's.
        own_limit()
    only = forced("CPU")
    mode = binding_mode()
    for name in installation.choose(only).usable:
        try:
            if objection_to(installation, name):
                continue
            shim = _open_core(installation, mode)
            _register(shim, installation.path(installation.modules[name]["module"]), mode)
        except OSError as error:
            installation.broken[name] = say("did_not_load", problem=error)
        else:
            return Runtime(installation, name, shim)
    raise LoadError(why_none(installation, only))


def objection_to(installation: Installation, name: str) -> str | None:
    """What a self-test, where one is due, finds wrong with that CPU module."""
    module = installation.modules[name]
    if module["status"] in ("passed", "emulated") and not os.path.exists(suspicion_file(name)):
        return None
    from ._selftest.verdicts import cpu_trial, objection

    if found := objection(cpu_trial(installation, module)):
        installation.broken[name] = found.problem
    return found.problem if found else None


def binding_mode() -> int:
    """Another package's ggml in the global scope would capture the calls between our libraries.

    RTLD_DEEPBIND prevents that. It also bypasses a replaced malloc, so it is used only then.
    Windows and macOS bind each call to the library that was linked, and musl has no such mode.
    """
    if not _DEEPBIND:
        return ctypes.RTLD_LOCAL
    process = ctypes.CDLL(None)
    foreign = any(hasattr(process, name) for name in ("ggml_init", "llama_backend_init"))
    return _DEEPBIND if foreign else ctypes.RTLD_LOCAL


def _check_whole(path: str) -> None:
    """Opening a truncated library is a bus error. Its section table, at its end, must be there."""
    with open(path, "rb", buffering=0) as file:
        header = file.read(48)
        if header[:4] == b"\x7fELF" and int.from_bytes(header[40:], "little") > file.seek(0, 2):
            raise OSError(f"{path} is truncated")


def _open_core(installation: Installation, mode: int) -> ctypes.CDLL:
    try:
        for name in installation.core["files"]:
            if name.endswith(".so"):
                _check_whole(installation.path(name))
        # First and by path, so that no other libllama of that file name is taken for it.
        ctypes.CDLL(installation.role("llama"), mode)
        if mode & _DEEPBIND:
            # A binding that opened it later would not ask for the same protection.
            ctypes.CDLL(installation.role("mtmd"), mode)
        return ctypes.CDLL(installation.role("shim"), mode)
    except OSError as error:
        raise LoadError(f"cannot open the core: {error}. Reinstall the runtime.") from None


def _register(shim: ctypes.CDLL, path: str, mode: int) -> None:
    _check_whole(path)
    ctypes.CDLL(path, mode)
    shim.lrt_last_error.restype = ctypes.c_char_p
    if shim.lrt_load_module(os.fsencode(path)) != 0:
        raise OSError(os.fsdecode(shim.lrt_last_error()))


def why_none(installation: Installation, only: str | None) -> str:
    if not installation.modules:
        return f'{installation.root} has no CPU module. Install "{NAME}[cpu]" from its site.'
    free = installation.choose()
    if only is None:
        reasons = "".join(f"\n  {name} {reason}" for name, reason in free.rejected.items())
        return f"no installed variant runs on this machine:{reasons}"
    cure = f" Unset {PREFIX}_CPU to get {free.cpu}." if free.cpu else ""
    if only in free.rejected:
        return f"{only} {free.rejected[only]}.{cure}"
    installed = ", ".join([*free.usable, *free.rejected])
    return f"{PREFIX}_CPU is {only}, but the installed variants are {installed}.{cure}"
