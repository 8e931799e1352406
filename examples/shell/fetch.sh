#!/bin/sh
# Gets a flat runtime with curl, tar and sha256sum.
#
#   fetch.sh SITE VERSION PLATFORM FOLDER [PART...]
#   fetch.sh https://acme.github.io/runtime latest linux-x86_64 runtime gpu-vulkan
#
# FOLDER must be new. Each PART, such as gpu-cu12 or tools, is unpacked over the rest.
# A private site gets LLAMA_RUNTIME_TOKEN, or else its login from netrc.
# Plain HTTP to another machine needs that host in LLAMA_RUNTIME_TRUSTED_HOST.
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
netrc=${NETRC:-${HOME:-}/.netrc}
[ ! -e "$folder" ] || fail "$folder exists; name a new folder"
origin=$(echo "$site" | cut -d / -f 1-3)
if echo "$site" | grep -Eq '^([a-z]+://)?[^/]*(@|:[^/0-9][^@]*@)|\?'; then
    fail "SITE has no password and no query; use netrc or LLAMA_RUNTIME_TOKEN"
fi
case ${LLAMA_RUNTIME_TOKEN:-} in
    *[!A-Za-z0-9_.~+/=\|:-]*) fail "LLAMA_RUNTIME_TOKEN holds a character that no token has" ;;
esac

# Whether nobody on the way can change what that address gives.
is_safe() {
    case $1 in
        https://*) return 0 ;;
        http://*) host=$(echo "$1" | cut -d / -f 3) ;;
        *) return 1 ;;
    esac
    echo "$host" | grep -Eqx '(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?' && return 0
    for trusted in ${LLAMA_RUNTIME_TRUSTED_HOST:-}; do
        case $host in
            *@*) ;;
            "$trusted" | "$trusted":*) return 0 ;;
        esac
    done
    return 1
}

# As settings for curl, since other users can read its arguments.
login_for() {
    case $1 in
        "$origin"/*) ;;
        *) return 0 ;;
    esac
    if [ -n "${LLAMA_RUNTIME_TOKEN:-}" ]; then
        echo "header = \"Authorization: Bearer $LLAMA_RUNTIME_TOKEN\""
    elif [ -f "$netrc" ]; then
        echo "netrc-file = \"$netrc\""
    fi
}

# Follows redirects itself, so that the login goes to the site alone.
download() {
    url=$1
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        next=$(login_for "$url" | curl -fsS -K - -o "$2" -w "%{redirect_url}" "$url")
        [ -n "$next" ] || return 0
        # curl may have put the login into it.
        url=$(echo "$next" | sed 's|://[^/]*@|://|')
        is_safe "$url" || fail "$1 redirects to an address that is not https"
    done
    fail "$1 redirects too often"
}

if [ "${site#file://}" = "$site" ] && ! is_safe "$site"; then
    cure="Use https, or name its host in LLAMA_RUNTIME_TRUSTED_HOST"
    fail "anyone on the way to $site could put their own code in. $cure"
fi

# The folder appears only once it is whole.
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
mkdir "$work/runtime"

# Each line is a part, its hash, and its address.
download "$site/flat/$name/$version/$platform.txt" "$work/list"
for part in cpu "$@"; do
    line=$(grep "^$part " "$work/list") || fail "there is no $part in: $(cat "$work/list")"
    hash=$(echo "$line" | cut -d " " -f 2)
    address=$(echo "$line" | cut -d " " -f 3)
    case $address in
        http://* | https://*) ;;
        *) address=$site/$address ;;
    esac
    download "$address" "$work/archive"
    # On macOS, use `shasum -a 256`.
    found=$(sha256sum <"$work/archive")
    [ "${found%% *}" = "$hash" ] || fail "$address does not have the hash $hash"
    tar -xzf "$work/archive" -C "$work/runtime"
done
mv "$work/runtime" "$folder"
