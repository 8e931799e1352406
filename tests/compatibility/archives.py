"""Wheels and archives, kept as text: NAME.members.json holds the members of NAME.

Nothing is compressed, so the bytes that the manifest's hashes name come back with any zlib.
"""

import io
import json
import struct
import tarfile
import zipfile
import zlib

SUFFIX = ".members.json"


def write_zip(path, members, **_):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)
            member.create_system = 3
            archive.writestr(member, data)


def write_tar(path, members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            member.mode = 0o755 if name.startswith("lib/") else 0o644
            archive.addfile(member, io.BytesIO(data))
    tar = buffer.getvalue()
    header = b"\x1f\x8b\x08" + bytes(7)
    one_stored_block = struct.pack("<BHH", 1, len(tar), len(tar) ^ 0xFFFF) + tar
    path.write_bytes(header + one_stored_block + struct.pack("<II", zlib.crc32(tar), len(tar)))


def members(text_file):
    lines = json.loads(text_file.read_bytes())
    return {name: "".join(lines[name]).encode() for name in lines}


def from_text(text_file):
    """Puts the wheel or archive in its place."""
    path = text_file.with_name(text_file.name.removesuffix(SUFFIX))
    write = write_zip if path.suffix == ".whl" else write_tar
    write(path, members(text_file))
    text_file.unlink()


def to_text(path):
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist()}
    else:
        with tarfile.open(path) as archive:
            files = {member.name: archive.extractfile(member).read() for member in archive}
    lines = {name: data.decode().splitlines(keepends=True) for name, data in files.items()}
    path.with_name(path.name + SUFFIX).write_text(json.dumps(lines, indent=1) + "\n")
    path.unlink()
