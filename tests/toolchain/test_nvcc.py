import pytest

from llamaship.builder.jobs import plan
from llamaship.config.cuda import Narrowing
from llamaship.errors import InputError


@pytest.mark.parametrize(
    ("release", "words"),
    [("13.2", "is refused: it miscompiles"), ("12.9", "the variant is for 13.0"), ("13.0", None)],
)
def test_a_toolkit_that_the_user_names(project, tmp_path, release, words):
    (tmp_path / "bin").mkdir()
    for tool in ("nvcc", "cuobjdump"):
        stand_in = tmp_path / "bin" / tool
        stand_in.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V1'\n")
        stand_in.chmod(0o755)
    own, platform = project.narrow(Narrowing(toolkit=tmp_path), ["cu13"]), project.local_platform()
    job = plan(own, platform, own.variants["cu13"])
    if words:
        with pytest.raises(InputError, match=words):
            _ = job.key
        return
    assert job.key != plan(project, platform, project.variants["cu13"]).key
    names = {package.name for package in job.toolchain.packages}
    assert "gxx_impl_linux-64" in names
    assert not names & {"cuda-nvcc-tools", "libcublas"}
