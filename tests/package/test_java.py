"""The jar, with the machine's own Maven and Java, from a site on loopback."""

import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.bindings
RELOCATION = """
<relocations><relocation>
  <pattern>llama_runtime</pattern><shadedPattern>org.example.shaded</shadedPattern>
</relocation></relocations>
"""


@pytest.fixture
def build(cache, folder, edit, ship, serve, user, repository, tmp_path):
    edit("packages: {", "packages: {maven_group: org.example, ")
    assert ship("release", "--variant=x64", "--variant=avx2")[0] == 0
    source = shutil.copytree(repository / "examples" / "java", tmp_path / "source")

    def package(shading):
        pom = source / "pom.xml"
        pom.write_text(pom.read_text().replace("<transformers>", f"{shading}<transformers>"))
        # Maven's own plugins are kept from one run to the next, and our jar is not.
        kept = cache.root / "users" / "maven"
        shutil.rmtree(kept / "org" / "example", ignore_errors=True)
        options = f"-Dsite={serve(folder / 'dist' / 'site')}", f"-Dmaven.repo.local={kept}"
        done = user(["-B", "-f", pom, "package", *options], program="mvn", check=False)
        assert done.returncode == 0, done.stdout
        return source / "target" / "stream.jar"

    return package


@pytest.mark.parametrize("shading", ["", RELOCATION], ids=["shaded", "relocated"])
def test_processes_that_start_together_each_answer(build, shading, user, model, tmp_path):
    jar = build(shading)
    with zipfile.ZipFile(jar) as archive:
        assert ("llama_runtime/NativeRuntime.class" in archive.namelist()) == (not shading)

    def ask(_=None):
        done = user(["-jar", jar, model, "What is an apple?", "4"], program="java")
        return done.stdout, done.stderr

    right = "An apple is a\n", "cpu: avx2\n"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [right] * 4

    (runtime,) = tmp_path.glob("xdg/llama-runtime/java/*")
    shim = (runtime / "libllama_runtime-shim.so").stat().st_ino
    # As a program that cleans caches leaves it.
    (runtime / "libggml-cpu-avx2.so").unlink()
    assert (ask(), (runtime / "libllama_runtime-shim.so").stat().st_ino) == (right, shim)

    elsewhere = user(["-Dos.arch=aarch64", "-jar", jar, "a", "b"], program="java", check=False)
    assert "for linux-arm64; add its jar" in elsewhere.stderr
