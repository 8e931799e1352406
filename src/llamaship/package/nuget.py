"""NuGet packages: one of a platform's runtime, and one for each GPU module.

The runtime lies flat in runtimes/RID/native/. LLamaSharp's loader looks there once it has found
no folder for a level of AVX, and .NET's own search for a `DllImport` does too.
"""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import quote
from xml.sax.saxutils import escape

from llamaship.artifacts.archives import write_zip
from llamaship.config.schema import Platform
from llamaship.package.flat import LEVEL, FlatFiles
from llamaship.package.offers import Offer

_LICENSE = "LICENSE.txt"


def runtime_identifier(platform: Platform) -> str:
    return f"{platform.system.in_nuget}-{platform.architecture.short_name}"


def write_nuget(path: Path, offer: Offer) -> None:
    # A build for one RID copies all of native/ into one folder, so it must have no subfolder.
    needed = {name: data for name, data in offer.files.contents.items() if "/" not in name}
    folder = f"runtimes/{runtime_identifier(offer.platform)}/native"
    native = FlatFiles(needed, offer.files.modes).under(folder)
    nuspec = f"{offer.name}.nuspec"
    others = [offer.base, *offer.further_pieces] if offer.base else []
    dependencies = (f'<dependency id="{name}" version="[{offer.version}]" />' for name in others)
    texts = {
        "_rels/.rels": _RELATIONSHIPS.format(nuspec=nuspec),
        nuspec: _NUSPEC.format(
            name=offer.name,
            version=offer.version,
            description=escape(offer.description),
            license=_LICENSE,
            dependencies="".join(dependencies),
        ),
    }
    if not offer.base:
        texts[f"buildTransitive/{offer.name}.targets"] = _TARGETS
    members = {name: text.encode() for name, text in texts.items()}
    members[_LICENSE] = offer.licenses
    members |= native.contents
    # The names in a package are parts of URIs.
    modes = {quote(name): native.mode(name) for name in members}
    members = {quote(name): data for name, data in members.items()}
    members["[Content_Types].xml"] = _content_types(members)
    write_zip(path, members, mode=lambda name: modes.get(name, 0o644), level=LEVEL)


def _content_types(names: Iterable[str]) -> bytes:
    plain = 'ContentType="application/octet"'
    entries = set()
    for name in names:
        if extension := PurePosixPath(name).suffix.removeprefix("."):
            entries.add(f'  <Default Extension="{extension}" {plain} />\n')
        elif name != "_rels/.rels":
            entries.add(f'  <Override PartName="/{name}" {plain} />\n')
    return _CONTENT_TYPES.format(entries="".join(sorted(entries))).encode()


_NUSPEC = """\
<?xml version="1.0" encoding="utf-8"?>
<package xmlns="http://schemas.microsoft.com/packaging/2013/05/nuspec.xsd">
  <metadata>
    <id>{name}</id>
    <version>{version}</version>
    <authors>The llama.cpp authors</authors>
    <description>{description}</description>
    <license type="file">{license}</license>
    <tags>llama.cpp ggml LLamaSharp native</tags>
    <dependencies>{dependencies}</dependencies>
  </metadata>
</package>
"""
_TARGETS = """\
<Project>
  <!-- A single file unpacks only libraries by itself, and these need the data beside them. -->
  <PropertyGroup Condition="'$(IncludeNativeLibrariesForSelfExtract)' == 'true'">
    <IncludeAllContentForSelfExtract>true</IncludeAllContentForSelfExtract>
  </PropertyGroup>
</Project>
"""
_RELATIONSHIPS = """\
<?xml version="1.0" encoding="utf-8"?>
<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
  <Relationship Type="http://schemas.microsoft.com/packaging/2010/07/manifest"
    Target="/{nuspec}" Id="manifest" />
</Relationships>
"""
_CONTENT_TYPES = """\
<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension="rels"
    ContentType="application/vnd.openxmlformats-package.relationships+xml" />
{entries}</Types>
"""
