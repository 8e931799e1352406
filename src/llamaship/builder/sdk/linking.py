"""pkg-config files and a CMake package. Each finds the runtime from its own place.

Both layouts have the same bytes, so each file must work in either.
"""

from packaging.version import Version

from llamaship.artifacts.component import library_file
from llamaship.builder.jobs import base_prefix, core_prefix
from llamaship.builder.sdk.import_libraries import import_library_file
from llamaship.config.project import Project
from llamaship.loader._find.layout import CORE, flat_name

PLAIN_NAMES = ("llama", "ggml", "ggml-base", "mtmd")


def linking_files(project: Project) -> dict[str, bytes]:
    name = project.name
    package = project.package
    os = project.platform.os
    # By the name of its target: the stem of each library's file.
    stems = {
        "shim": f"{package}-shim",
        "llama": "llama",
        "ggml": f"{core_prefix(project, project.platform)}-ggml",
        "ggml-base": f"{base_prefix(project, project.platform)}-ggml-base",
        "mtmd": "mtmd",
    }
    # One word: pkgconf joins two that start with -Wl, and then no longer escapes their spaces.
    search = "" if os == "windows" else " -Wl,-rpath,${libdir},-rpath,${prefix}"
    texts = {
        f"share/pkgconfig/{name}{suffix}.pc": _PKG_CONFIG.format(
            name=name + suffix,
            about=f"{about} of llama.cpp {project.source.commit[:9]}",
            version=project.matrix.version,
            libs=" ".join(f"-l{stems[part]}" for part in parts) + search,
        )
        for suffix, about, parts in (
            ("", "The flat interface", ["shim"]),
            (
                "-llama",
                "The flat interface and the own API",
                ["shim", "mtmd", "llama", "ggml", "ggml-base"],
            ),
        )
    }
    targets = "".join(
        _TARGET.format(
            target=f"{name}::{target}",
            file=flat_name(library_file(stem, os), package),
            # On Windows, the DLLs with plain names forward to the private ones.
            link=import_library_file(target if target in PLAIN_NAMES else stem),
        )
        for target, stem in stems.items()
    )
    texts[f"share/cmake/{name}/{name}-config.cmake"] = _CONFIG.format(
        name=name, commit=project.source.commit, flat_core=flat_name(CORE, package), targets=targets
    )
    texts["share/cmake/ggml/ggml-config.cmake"] = _GGML_CONFIG.format(name=name)
    numbers = ".".join(map(str, Version(project.matrix.version).release[:4]))
    texts[f"share/cmake/{name}/{name}-config-version.cmake"] = _VERSION.format(version=numbers)
    return {path: text.encode() for path, text in texts.items()}


_PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
# In the flat layout the libraries are in the prefix itself.
libdir=${{prefix}}/lib

Name: {name}
Description: {about}
Version: {version}
Cflags: -I${{prefix}}/include
Libs: -L${{libdir}} -L${{prefix}} {libs}
"""
_CONFIG = """\
get_filename_component(_root "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
set({name}_COMMIT {commit})
if(EXISTS "${{_root}}/{flat_core}")
    set({name}_LIBRARY_DIR "${{_root}}")
else()
    set({name}_LIBRARY_DIR "${{_root}}/lib")
endif()
set(_lib "${{{name}_LIBRARY_DIR}}")
if(NOT TARGET {name}::shim)
{targets}\
    set_property(TARGET {name}::ggml PROPERTY INTERFACE_LINK_LIBRARIES {name}::ggml-base)
    set_property(TARGET {name}::llama PROPERTY INTERFACE_LINK_LIBRARIES {name}::shim {name}::ggml)
    set_property(TARGET {name}::mtmd PROPERTY INTERFACE_LINK_LIBRARIES {name}::llama)
endif()
unset(_lib)
unset(_root)
"""
_TARGET = """\
    add_library({target} SHARED IMPORTED)
    set_target_properties({target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${{_root}}/include"
        IMPORTED_LOCATION "${{_lib}}/{file}" IMPORTED_IMPLIB "${{_root}}/{link}")
"""
# With the names of ggml's own package, for programs such as whisper.cpp.
_GGML_CONFIG = """\
include("${{CMAKE_CURRENT_LIST_DIR}}/../{name}/{name}-config.cmake")
set(GGML_BACKEND_DL ON)
set(GGML_SHARED_LIB ON)
set(GGML_LIB_DIR "${{{name}_LIBRARY_DIR}}")
get_target_property(GGML_INCLUDE_DIR {name}::ggml INTERFACE_INCLUDE_DIRECTORIES)
if(NOT TARGET ggml::ggml)
    add_library(ggml::ggml INTERFACE IMPORTED)
    add_library(ggml::ggml-base INTERFACE IMPORTED)
    add_library(ggml::all INTERFACE IMPORTED)
    set_target_properties(ggml::ggml ggml::ggml-base ggml::all PROPERTIES
        INTERFACE_LINK_LIBRARIES {name}::ggml INTERFACE_COMPILE_DEFINITIONS GGML_BACKEND_DL)
endif()
"""
# The shim only ever gains functions.
_VERSION = """\
set(PACKAGE_VERSION {version})
if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
    set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""
