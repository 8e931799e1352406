"""For the tests of `fetch`: its user, a site that may be changed, and a server that misbehaves."""

import base64
import gzip
import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

# Whatever the machine that runs the tests has set.
DIRECT = {"http_proxy": "", "https_proxy": "", "no_proxy": "", "LLAMA_RUNTIME_GPU": "none"}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256(path.read_bytes()) for path in files}


class Fetcher:
    """Runs the installed command, always into one folder and with one cache."""

    def __init__(self, user, python, answers, folder):
        self.user, self.program, self._answers = user, python.with_name("llama-runtime"), answers
        self.target, self.cache = folder / "home" / "runtime", folder / "downloads"

    def arguments(self, site, *more):
        return ["fetch", "--from", site, "--to", self.target, "--cache", self.cache, *more]

    def run(self, site, *more, check=True, **settings):
        arguments = self.arguments(site, *more)
        done = self.user(arguments, program=self.program, check=check, **DIRECT | settings)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def __call__(self, site, *more, **settings):
        return json.loads(self.run(site, "--json", *more, **settings).stdout)

    def fails(self, site, *more, status=1, **settings):
        """The error. Nothing in the folder has changed, and nothing but a lock is beside it."""
        before = snapshot(self.target)
        done = self.run(site, *more, check=False, **settings)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert snapshot(self.target) == before
        assert self.leftovers() == []
        return done.stderr

    def start(self, site, *more, stderr=subprocess.PIPE):
        command = [self.program, *self.arguments(site, *more)]
        return subprocess.Popen(
            command, env=DIRECT, stdout=subprocess.PIPE, stderr=stderr, text=True
        )

    def leftovers(self):
        return [p.name for p in self.target.parent.glob(".runtime.*") if p.suffix != ".lock"]

    def generates(self):
        """Returns the variant that gave the right text."""
        settings = DIRECT | {"LLAMA_RUNTIME_DIR": self.target}
        # On a busy machine, threads that wait for each other take ten times as long.
        one_core = "import os; os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})"
        return self.user(one_core + self._answers, **settings).stdout.strip()


class SiteCopy:
    """A real site. Each change keeps its hashes right, as its publisher could."""

    def __init__(self, dist, folder):
        self.folder = shutil.copytree(dist / "site", folder)
        self.index = json.loads((folder / "releases.json").read_bytes())
        self.release = self.index["releases"][0]
        self.home = folder / "releases" / "llama-runtime" / self.release["version"]
        self.manifest = json.loads((self.home / "manifest.json").read_bytes())

    def part(self, name):
        return next(part for part in self.manifest["parts"] if part["part"] == name)

    def archive(self, name):
        return self.home / self.part(name)["archive"]

    def save(self, manifest=None):
        data = manifest or json.dumps(self.manifest).encode()
        (self.home / "manifest.json").write_bytes(data)
        self.release["manifest"] |= {"size": len(data), "sha256": sha256(data)}
        (self.folder / "releases.json").write_text(json.dumps(self.index))

    def add_stand_in_release(self, version, **facts):
        """The same archives, listed as the newest release. Changes go to it from now on."""
        self.home = shutil.copytree(self.home, self.home.with_name(version))
        self.release = json.loads(json.dumps(self.release)) | {"version": version, **facts}
        self.index["releases"].insert(0, self.release)
        self.manifest |= {key: self.release[key] for key in ("version", "commit")}
        self.save()

    def members(self, name):
        with tarfile.open(self.archive(name)) as packed:
            return {member.name: packed.extractfile(member).read() for member in packed}

    def pack(self, name, members, *more, level=1):
        """`more` are (TarInfo, content), put after the plain files."""
        with (
            gzip.open(self.archive(name), "wb", level) as stream,
            tarfile.open(fileobj=stream, mode="w") as packed,
        ):
            for info, data in [*((tarfile.TarInfo(n), d) for n, d in members.items()), *more]:
                info.size = len(data)
                packed.addfile(info, io.BytesIO(data))
            self.part(name)["unpacked_size"] = stream.tell() + 2 * tarfile.RECORDSIZE
        self.relist(name)

    def relist(self, name):
        data, archive = self.archive(name).read_bytes(), self.part(name)["archive"]
        files = [file for file in self.manifest["files"] if file["name"] != archive]
        listed = {"name": archive, "size": len(data), "sha256": sha256(data)}
        self.manifest["files"] = [*files, listed]
        self.save()

    def add_stand_in_part(self, name, descriptor, files, level=1):
        place = {"archive": f"archives/{name}.tar.gz", "platform": self.part("core")["platform"]}
        self.manifest["parts"].append({"part": name, "descriptor": descriptor, **place})
        self.replace_files(name, files, level)

    def replace_files(self, name, files, level=1):
        hashes = {path: sha256(data) for path, data in files.items()}
        listed = self.part(name)["descriptor"] | {"files": hashes}
        members = {f"components/{name}.json": json.dumps(listed).encode(), **files}
        self.pack(name, members, level=level)


def host(folder, ending="", *faults):
    """A handler that serves ranges. Each fault answers one request for a path with that ending."""
    waiting = list(faults)

    class Host(BaseHTTPRequestHandler):
        requests = []  # noqa: RUF012

        @classmethod
        def starts(cls):
            return [start for path, start, _ in cls.requests if path.endswith(ending)]

        def log_message(self, *_):
            pass

        def do_GET(self):
            self.start = int(re.sub(r"\D", "", self.headers.get("Range", "0")))
            self.requests.append((self.path, self.start, self.headers))
            file = folder / unquote(urlsplit(self.path).path).lstrip("/")
            try:
                if not file.is_file():
                    self.send_error(404)
                elif waiting and self.path.endswith(ending):
                    waiting.pop(0)(self, file.read_bytes())
                else:
                    self.give(file.read_bytes())
            except ConnectionError:
                pass

        def do_HEAD(self):
            self.head(405, {"Content-Length": 0})

        def give(self, data, stop=None):
            if self.start:
                span = {"Content-Range": f"bytes {self.start}-{len(data) - 1}/{len(data)}"}
                self.head(206, span | {"Content-Length": len(data) - self.start})
            else:
                self.head(200, {"Content-Length": len(data)})
            self.wfile.write(data[self.start : stop])

        def head(self, status, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()

    return Host


def private(handler, *accepted):
    """Denies each request that has none of those values in its Authorization header."""

    class Private(handler):
        def do_GET(self):
            if self.headers.get("Authorization") in accepted:
                super().do_GET()
            else:
                self.head(401, {"WWW-Authenticate": 'Basic realm="site"', "Content-Length": 0})

    return Private


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def logins(handler):
    """Each value of the Authorization header that it has served."""
    return {headers.get("Authorization") for _, _, headers in handler.requests}


def files_with(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def cut(at):
    return lambda handler, data: handler.give(data, at)


def status(code, **headers):
    names = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda handler, _: handler.head(code, names | {"Content-Length": 0})


def whole(handler, data):
    """As a server that knows no ranges."""
    handler.start = 0
    handler.give(data)


def flipped(handler, data):
    handler.give(data[:-99] + bytes([data[-99] ^ 1]) + data[-98:])


def web_page(handler, _):
    whole(handler, b"\n<!DOCTYPE html><title>Sign in to this network</title>")


def endless(handler, data):
    handler.head(200, {})
    while True:
        handler.wfile.write(data)
