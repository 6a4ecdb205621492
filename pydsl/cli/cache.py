"""Show or clear the disk cache of compiled code.

examples:
  pydsl cache
  pydsl cache list
  pydsl cache clear
  pydsl cache clear --tuning
"""

from __future__ import annotations

import argparse
import time

from pydsl.dispatch import cache

_ACTIONS = {
    "show": "where it is and how large (the default)",
    "list": "each entry, the most recently used first",
    "clear": "remove all compiled code",
}


def configure(parser: argparse.ArgumentParser) -> None:
    summary = "; ".join(f"{name}: {text}" for name, text in _ACTIONS.items())
    parser.add_argument("action", nargs="?", choices=_ACTIONS, default="show", help=summary)
    parser.add_argument("--clear", action="store_true", help="the same as the action of that name")
    parser.add_argument("--tuning", action="store_true", help="clear autotune's saved results too")


def run(args: argparse.Namespace) -> int:
    files = sorted(cache.contents(), reverse=True)
    if args.clear or args.action == "clear":
        cache.trim(0)
        left = len(cache.contents())
        print(f"removed {len(files) - left} of {len(files)} entries from {cache.directory()}")
        if args.tuning:
            for path in cache.tuning_results():
                cache.remove(path)
            left += len(cache.tuning_results())
        return int(left > 0)
    if args.action == "list":
        for file in files:
            entry = cache.read_file(file.path)
            used = time.strftime("%Y-%m-%d %H:%M", time.localtime(file.used))
            print(f"{used} {_size(file.size):>9}  {entry.record['name'] if entry else '(damaged)'}")
        return 0
    state = "" if cache.is_enabled() else " (turned off by PYDSL_CACHE=0)"
    print(f"folder:  {cache.directory()}{state}")
    print(f"entries: {len(files)}")
    print(f"size:    {_size(sum(file.size for file in files))} of at most {_size(cache.limit())}")
    print(f"tuning:  {len(cache.tuning_results())} saved by autotune")
    return 0


def _size(count: int) -> str:
    return f"{count / (1 << 20):.1f} MiB" if count >= 1 << 20 else f"{count / 1024:.1f} KiB"
