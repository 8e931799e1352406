#!/bin/sh
# Gets a flat runtime with curl, tar and sha256sum.
#
#   fetch.sh SITE VERSION PLATFORM FOLDER [PART...]
#   fetch.sh https://acme.github.io/runtime latest linux-x86_64 runtime gpu-vulkan
#
# FOLDER must be new. Each PART, such as gpu-cu12 or tools, is unpacked over the rest.
set -eu

fail() {
    echo "fetch.sh: $1" >&2
    exit 1
}

[ $# -ge 4 ] || fail "usage: fetch.sh SITE VERSION PLATFORM FOLDER [PART...]"
name=llama-runtime
site=${1%/}
version=$2
platform=$3
folder=${4%/}
shift 4
[ ! -e "$folder" ] || fail "$folder exists; name a new folder"

# The folder appears only once it is whole.
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
mkdir "$work/runtime"

# Each line is a part, its hash, and its address.
curl -fsSL -o "$work/list" "$site/flat/$name/$version/$platform.txt"
for part in cpu "$@"; do
    line=$(grep "^$part " "$work/list") || fail "there is no $part in: $(cat "$work/list")"
    hash=$(echo "$line" | cut -d " " -f 2)
    address=$(echo "$line" | cut -d " " -f 3)
    case $address in
        http://* | https://*) ;;
        *) address=$site/$address ;;
    esac
    curl -fsSL -o "$work/archive" "$address"
    # On macOS, use `shasum -a 256`.
    found=$(sha256sum <"$work/archive")
    [ "${found%% *}" = "$hash" ] || fail "$address does not have the hash $hash"
    tar -xzf "$work/archive" -C "$work/runtime"
done
mv "$work/runtime" "$folder"
