"""What a CUDA wheel for Windows says of NVIDIA's toolkit."""

import json

import yaml

from llamaship.builder.tree.notices import Notices
from llamaship.package.sbom import sbom
from llamaship.toolchain import Toolchain

# A stand-in with the form of NVIDIA's header, whose first comment is the notice to pass on.
HEADER = b"/*\r\n * Copyright NVIDIA\r\n *\r\n * A stand-in for the terms.\r\n */\r\n\r\n/* API */"


def test_the_bill_lists_each_of_nvidias_archives(project, repository):
    stored = yaml.safe_load((repository / "pins/toolchain-windows-x86_64-cu11.yaml").read_bytes())
    document = json.loads(sbom(project, "cu11", {}, [project.toolchains["windows-x86_64-cu11"]]))
    tools = document["metadata"]["tools"]["components"]
    listed = {tool["hashes"][0]["content"]: tool["name"] for tool in tools}
    assert listed.keys() >= {archive["sha256"] for archive in stored["nvidia"]["packages"]}
    assert "cuda_nvcc-windows-x86_64-11.8.89-archive" in listed.values()


def test_the_runtime_that_is_linked_in_has_its_notice(project, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "cuda_runtime_api.h").write_bytes(HEADER)
    notices = {"cudart": project.variants["cu13"].recipe.recipe.licenses["cudart"]}

    def texts(system):
        toolchain = Toolchain(tmp_path, project.toolchains[f"{system}-x86_64-cu13"])
        return Notices(notices, tmp_path, toolchain, tmp_path, None).of([])

    assert (
        texts("windows")["cudart"].split()
        == b"Copyright NVIDIA * * A stand-in for the terms.".split()
    )
    assert texts("linux") == {}
