"""Run one program in a Linux guest under Bochs, which emulates AVX-512 where QEMU does not.

Every guest instruction is expensive, so there is no BIOS, boot loader or disk. The host unpacks
the kernel and lays it out in RAM with an initramfs, and a few instructions of ROM jump to its PVH
entry point. The guest leaves its results in RAM that Linux does not manage and resets itself.
That stops Bochs in its debugger, which writes this memory to a file.
"""

import os
import re
import shlex
import shutil
import stat
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

_MIB = 1 << 20
_BOOT_INFO = 1 * _MIB
_RESULT = 384 * _MIB
_RESULT_SIZE = 32 * _MIB
_RAM = 1024 * _MIB
_IPS = 200_000_000
_PT_LOAD = 1
_PT_INTERP = 3
_PT_NOTE = 4

_KERNEL_VARIABLE = "LLAMASHIP_BOCHS_KERNEL"
_PACKAGES = "bochs bochs-term busybox-static linux-image-cloud-amd64 lz4 xz-utils zstd"
_UNPACKERS = {b"\x02\x21": "lz4", b"\xfd\x37": "xz", b"\x28\xb5": "zstd", b"\x1f\x8b": "gzip"}
_RUNTIME = (
    Path("/lib64/ld-linux-x86-64.so.2"),
    *(
        Path("/lib/x86_64-linux-gnu", f"lib{name}")
        for name in ("c.so.6", "m.so.6", "dl.so.2", "pthread.so.0", "rt.so.1", "gcc_s.so.1")
    ),
)
_DEVICES = {"console": (5, 1), "mem": (1, 1), "null": (1, 3), "urandom": (1, 9)}

_KERNEL_ARGUMENTS = (
    "console=ttyS0,115200 quiet panic=-1 reboot=triple rdinit=/.guest/init",
    # Bochs 2.7 misreports the compacted and the PKU XSAVE sizes, so Linux would disable AVX.
    # Linux's memmove crashes on FSRM without ERMS, which is off when no BIOS has enabled it.
    "clearcpuid=xsaves,xsavec,pku,fsrm",
    # The TSC counts instructions, whatever frequency the CPU model claims.
    f"tsc=reliable tsc_early_khz={_IPS // 1000}",
    # The rest only saves time.
    "acpi=off pci=off noapic nolapic mitigations=off cryptomgr.notests init_on_alloc=0",
    (
        "initcall_blacklist=trace_eval_init,tracer_init_tracefs,slab_sysfs_init,"
        "ftrace_check_for_weak_functions,cubictcp_register,bpf_rstat_kfunc_init,kfunc_init,"
        "bpf_key_sig_kfuncs_init,bpf_prog_test_run_init,bpf_tcp_ca_kfunc_init"
    ),
)

# With its debugger built in, Bochs draws the term display on a pseudo-terminal of its own.
_BOCHSRC = """\
cpu: model={model}, ips={ips}, reset_on_triple_fault=1, ignore_bad_msrs=1
memory: guest={megabytes}, host={megabytes}
romimage: file=rom
vgaromimage: file=vgarom
optramimage1: file=ram, address={address:#x}
display_library: term
com1: enabled=1, mode=file, dev=console
clock: sync=none, time0=utc
speaker: enabled=0
sound: driver=dummy
info: action=ignore
error: action=ignore
panic: action=fatal
"""

# glibc's lazy binding reads CPUID itself, and faults in Bochs 2.7 if it picks XSAVEC.
# `time` tells a signal from an exit status above 128, which the shell's $? does not.
_INIT = """\
#!/.guest/busybox sh
bb=/.guest/busybox
$bb mount -t proc proc /proc
$bb mount -t sysfs sysfs /sys
export GLIBC_TUNABLES=glibc.cpu.hwcaps=-XSAVEC
cd /.guest
(cd /tmp && exec $bb time -f '' -o /.guest/ending {command}) <stdin >stdout 2>stderr
echo $? $($bb stat -c %s stdout stderr) $($bb cat ending) >header
$bb cat header stdout stderr >result
$bb dd if=result of=/dev/mem bs=1M seek={seek} count={count} conv=notrunc status=none
$bb reboot -f
"""


def missing() -> str | None:
    """Say what has to be installed before `run` can work, or return None."""
    lacking = []
    if not shutil.which("bochs-bin"):
        lacking.append("bochs")
    if not any(Path("/usr/lib").glob("*/bochs/plugins/libbx_term_gui.so*")):
        lacking.append("its term display")
    if not _busybox():
        lacking.append("a static x86-64 busybox")
    if not all(path.is_file() for path in _RUNTIME):
        lacking.append("the x86-64 glibc and libgcc_s of Debian or Ubuntu")
    kernel = _kernel()
    if not kernel or not (unpacker := _UNPACKERS.get(_payload(kernel)[:2])):
        place = os.environ.get(_KERNEL_VARIABLE) or f"/boot/vmlinuz-* (or set {_KERNEL_VARIABLE})"
        lacking.append(f"a readable x86-64 Linux kernel at {place}")
    elif not shutil.which(unpacker):
        lacking.append(f"{unpacker} to unpack {kernel}")
    if not lacking:
        return None
    return f"Emulating AVX-512 needs {', '.join(lacking)}: run `apt-get install {_PACKAGES}`."


def run(
    model: str, command: Sequence[str], *, folders: Sequence[Path], stdin: bytes, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` on one CPU of a Bochs model, with copies of `folders` at their own paths.

    The timeout includes the boot. Output stays in the guest until the program ends, so
    `subprocess.TimeoutExpired` carries none.
    """
    if not re.fullmatch(r"\w+", model):
        raise ValueError(f"{model!r} is not the name of a Bochs CPU model")
    problem = missing()
    kernel = _kernel()
    if problem or not kernel:
        raise RuntimeError(problem)
    with tempfile.TemporaryDirectory(prefix="llamaship-bochs-") as name:
        work = Path(name)
        _write_ram(work / "ram", _unpack(kernel), _initramfs(command, folders, stdin))
        (work / "rom").write_bytes(_rom())
        # An empty VGA ROM will do, since nothing calls it.
        (work / "vgarom").write_bytes(b"\x55\xaa\x01".ljust(512, b"\0"))
        (work / "bochsrc").write_text(
            _BOCHSRC.format(model=model, ips=_IPS, megabytes=_RAM // _MIB, address=_BOOT_INFO)
        )
        (work / "script").write_text(f'c\nwritemem "result" {_RESULT:#x} {_RESULT_SIZE:#x}\nq\n')
        (work / "console").touch()
        (work / "result").touch()
        try:
            bochs = subprocess.run(
                ["bochs-bin", "-q", "-f", "bochsrc", "-rc", "script"],
                cwd=work,
                env={**os.environ, "TERM": "dumb"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise subprocess.TimeoutExpired(command, timeout) from None
        result = (work / "result").read_bytes()
        header = re.match(rb"(\d+) (\d+) (\d+)(?:.* signal (\d+))?.*\n", result)
        if not header:
            log = (work / "console").read_bytes() if bochs.returncode == 0 else b""
            lines = (log or bochs.stdout).decode(errors="replace").splitlines()
            raise RuntimeError("\n".join([f"the {model} guest gave no result:", *lines[-30:]]))
    middle = header.end() + int(header[2])
    end = middle + int(header[3])
    if end > len(result):
        raise RuntimeError(f"{command[0]} wrote more than {_RESULT_SIZE // _MIB} MiB of output")
    code = -int(header[4]) if header[4] else int(header[1])
    stdout = result[header.end() : middle]
    stderr = result[middle:end]
    return subprocess.CompletedProcess(command, code, stdout, stderr)


def _busybox() -> bytes:
    """Return the host's busybox if the guest can run it without libraries, else nothing."""
    path = shutil.which("busybox")
    elf = Path(path).read_bytes() if path else b""
    x86_64 = elf[:4] == b"\x7fELF" and elf[18] == 62
    return elf if x86_64 and not any(_segments(elf, _PT_INTERP)) else b""


def _kernel() -> Path | None:
    named = os.environ.get(_KERNEL_VARIABLE)
    paths = [Path(named)] if named else list(Path("/boot").glob("vmlinuz-*"))
    return max(
        (path for path in paths if path.is_file() and os.access(path, os.R_OK)),
        key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)],
        default=None,
    )


def _payload(kernel: Path) -> bytes:
    """Return the compressed vmlinux in a bzImage, or nothing if the file is not one."""
    image = kernel.read_bytes()
    if len(image) < 0x250 or image[0x202:0x206] != b"HdrS":
        return b""
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    return image[start : start + length]


def _unpack(kernel: Path) -> bytes:
    payload = _payload(kernel)
    program = _UNPACKERS[payload[:2]]
    # The kernel build appends the unpacked size, which only gzip's format has a place for.
    stream = payload if program == "gzip" else payload[:-4]
    done = subprocess.run([program, "-dc"], input=stream, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"cannot unpack {kernel}: {done.stderr.decode(errors='replace')}")
    return done.stdout


def _segments(elf: bytes, kind: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield the physical address, size in memory and content of an ELF file's segments."""
    table, size, count = struct.unpack_from("<Q14xHH", elf, 32)
    for index in range(count):
        found, offset, address, stored, extent = struct.unpack_from(
            "<I4xQ8xQQQ", elf, table + index * size
        )
        if found == kind:
            yield address, extent, elf[offset : offset + stored]


def _pvh_entry(vmlinux: bytes) -> int:
    for _, _, notes in _segments(vmlinux, _PT_NOTE):
        # XEN_ELFNOTE_PHYS32_ENTRY
        if note := re.search(rb"(?s)\x04\0\0\0[\x04\x08]\0\0\0\x12\0\0\0Xen\0(....)", notes):
            return int.from_bytes(note[1], "little")
    raise RuntimeError("the guest kernel was built without CONFIG_PVH")


def _write_ram(path: Path, vmlinux: bytes, initramfs: bytes) -> None:
    parts = {}
    end = 0
    for address, extent, content in _segments(vmlinux, _PT_LOAD):
        parts[address] = content
        end = max(end, address + extent)
    start = (end // _MIB + 4) * _MIB
    if start + len(initramfs) > _RESULT:
        raise RuntimeError(f"{len(initramfs) // _MIB} MiB of files do not fit in the Bochs guest")
    parts[start] = initramfs
    above = _RESULT + _RESULT_SIZE
    usable = ((0, 0x9F000), (_MIB, _RESULT - _MIB), (above, _RAM - above))
    entry, module, regions, arguments = (_BOOT_INFO + at for at in (0x40, 0x80, 0x100, 0x200))
    # struct hvm_start_info, version 1, and what it points to.
    parts[_BOOT_INFO] = struct.pack(
        "<IIIIQQQQI", 0x336EC578, 1, 0, 1, module, arguments, 0, regions, len(usable)
    )
    parts[entry] = struct.pack("<I", _pvh_entry(vmlinux))
    parts[module] = struct.pack("<QQ", start, len(initramfs))
    parts[regions] = b"".join(struct.pack("<QQQ", *region, 1) for region in usable)
    parts[arguments] = " ".join(_KERNEL_ARGUMENTS).encode()
    with path.open("wb") as file:
        for address, content in parts.items():
            file.seek(address - _BOOT_INFO)
            file.write(content)


def _rom() -> bytes:
    code = bytes.fromhex(
        "fa 662e0f01166000"  # cli; lgdt cs:[0x60]
        "0f20c0 0c01 0f22c0"  # cr0 |= PE
        "66ea 1800ffff 0800"  # jmp 8:0xffff0018, the next line
        "66b81000 8ed8"  # ds = 16
        "bb00001000 89de"  # esi = ebx = _BOOT_INFO
        # Bochs 2.7 reads a RAM image into consecutive host blocks but hands those blocks out in
        # order of first use, so the image is scrambled unless it is first touched in order.
        "8a06 81c600100000"  # mov al, [esi]; add esi, 4096
        "81fe00000020 72f0"  # repeat while esi < 512 MiB
        "ff6340"  # jmp [ebx + 0x40]
    )
    gdt = struct.pack("<HI2xQQ", 23, 0xFFFF0060, 0x00CF9B000000FFFF, 0x00CF93000000FFFF)
    reset = bytes.fromhex("e90d00")  # jmp 0
    return (code.ljust(0x60, b"\0") + gdt).ljust(0xFFF0, b"\0") + reset.ljust(16, b"\0")


def _initramfs(command: Sequence[str], folders: Sequence[Path], stdin: bytes) -> bytes:
    archive = bytearray()
    added = {Path("/"), Path()}

    def add(path: Path, kind: int, content: bytes = b"", device: tuple[int, int] = (0, 0)) -> None:
        if path in added:
            return
        added.add(path)
        add(path.parent, stat.S_IFDIR)
        name = os.fsencode(path) + b"\0"
        fields = (0, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, *device, len(name), 0)
        for piece in (b"070701" + b"".join(b"%08x" % field for field in fields) + name, content):
            archive.extend(piece + bytes(-len(piece) % 4))

    def add_tree(path: Path, folder: Path) -> None:
        if path != folder and path.is_symlink() and path.resolve().is_relative_to(folder.resolve()):
            target = folder / path.resolve().relative_to(folder.resolve())
            add(path, stat.S_IFLNK, os.fsencode(target))
        elif path == folder or path.is_dir():
            add(path, stat.S_IFDIR)
            for child in path.iterdir():
                add_tree(child, folder)
        elif path.is_file():
            add(path, stat.S_IFREG, path.read_bytes())

    for name in ("/proc", "/sys", "/tmp"):
        add(Path(name), stat.S_IFDIR)
    for name, device in _DEVICES.items():
        add(Path("/dev", name), stat.S_IFCHR, device=device)
    init = _INIT.format(
        command=shlex.join(command), seek=_RESULT // _MIB, count=_RESULT_SIZE // _MIB
    )
    for name, content in (("init", os.fsencode(init)), ("stdin", stdin), ("busybox", _busybox())):
        add(Path("/.guest", name), stat.S_IFREG, content)
    for path in _RUNTIME:
        add(path, stat.S_IFREG, path.read_bytes())
    for folder in folders:
        add_tree(folder.absolute(), folder.absolute())
    add(Path("TRAILER!!!"), 0)
    return bytes(archive)
