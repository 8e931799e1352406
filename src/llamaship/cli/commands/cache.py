"""`llamaship cache`."""

from argparse import ArgumentParser, Namespace

from llamaship.cache.usage import GIGABYTE, entries, folder_size, prune, size_limit
from llamaship.cli.terminal import say, table, user_cache


def add_arguments(parser: ArgumentParser) -> None:
    text = "remove the least recently used entries, down to this size; default: the limit"
    parser.add_argument("--prune", nargs="?", const="", metavar="GB", help=text)


def run(options: Namespace) -> None:
    root = user_cache().root
    if options.prune is not None:
        removed = prune(root, size_limit(options.prune))
        say(f"Entries removed: {len(removed)}, with {_size(sum(e.size for e in removed))}\n")
    known = entries(root)
    rows = []
    for kind in sorted(path for path in root.glob("*") if path.is_dir()):
        sizes = [entry.size for entry in known if entry.folder.parent == kind]
        if size := sum(sizes) or folder_size(kind):
            rows.append((kind.name, _size(size), str(len(sizes)) if sizes else "not pruned"))
    table(("folder", "size", "entries"), rows)
    total = sum(entry.size for entry in known)
    say(f"\nThe entries in {root} take {_size(total)}, and their limit is {_size(size_limit())}.")


def _size(count: int) -> str:
    return f"{count / GIGABYTE:.2f} GB"
