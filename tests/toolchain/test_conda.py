import pytest

from llamaship.cache import Cache
from llamaship.errors import ShipError
from llamaship.progress import Progress
from llamaship.toolchain import install_toolchain


@pytest.mark.usefixtures("cache")
def test_a_toolchain_package_with_another_hash_is_refused(project, tmp_path):
    pin = project.toolchains["linux-x86_64"]
    package = pin.packages[0].model_copy(update={"sha256": "0" * 64})
    with pytest.raises(ShipError, match=r"(?i)hash"):
        install_toolchain(
            pin.model_copy(update={"packages": (package,)}), Cache(tmp_path, Progress())
        )
