"""A stand-in for nvidia-variant-provider, after the behaviour of its plugin.py. It finds no card by
itself, and knows only the variables with which that plugin lets a machine be described."""

import os
from types import SimpleNamespace


def _configs(drivers, architectures):
    values = {"cuda_version_lower_bound": drivers, "sm_arch": architectures}
    return [
        SimpleNamespace(name=n, values=v, multi_value=n == "sm_arch") for n, v in values.items()
    ]


def _described(name):
    return tuple(map(int, os.environ[f"NV_VARIANT_PROVIDER_FORCE_{name}"].split(".")))


class NvidiaVariantPlugin:
    namespace = "nvidia"
    is_aot_plugin = False

    @classmethod
    def get_supported_configs(cls):
        if "NV_VARIANT_PROVIDER_FORCE_SM_ARCH" not in os.environ:
            return []
        versions = [(major, minor) for major in range(15, 10, -1) for minor in range(20, -1, -1)]
        drivers = ["{}.{}".format(*v) for v in versions if v <= _described("CUDA_DRIVER_VERSION")]
        major, minor = _described("SM_ARCH")
        native = [f"{major}{lower}_real" for lower in range(minor, -1, -1)]
        return _configs(drivers, [*native, f"{major}0_virtual"])
