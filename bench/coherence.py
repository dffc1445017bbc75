#!/usr/bin/env python3
"""Times how long a change on the host takes to show in stat() and read() inside."""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import views
import workloads

# Waits for the state on each line, and answers with the time. It opens the file only once stat()
# agrees, since opening would itself refresh the cache.
WATCHER = """
import os, sys, time
def shows(state):
    try:
        status = os.stat('a/b/c/f')
        return state and (status.st_size, status.st_mode) == state[:2] \\
            and open('a/b/c/f').read() == state[2]
    except FileNotFoundError:
        return not state
for state in map(eval, sys.stdin):
    while not shows(state):
        time.sleep(0.0005)
    print(time.monotonic(), flush=True)
"""
# The limit belongs to a user namespace, so this lowers it for nobody else.
FEW_WATCHES = ["unshare", "--map-root-user", "sh", "-ec",
               'echo 2 > /proc/sys/user/max_inotify_watches; exec "$@"', "sh"]
LOAD = f"while :; do {workloads.UNPACK}; rm -r new; done &"
CONDITIONS: dict[str, tuple[list[str], str]] = {
    "idle": ([], ""),
    "under load": ([], LOAD),
    "out of watches": (FEW_WATCHES, ""),
    "both": (FEW_WATCHES, LOAD),
}


def rename_over(file: Path) -> None:
    file.with_name("next").write_text("renamed\n")
    file.with_name("next").rename(file)


CHANGES: list[Callable[[Path], object]] = [
    lambda file: file.write_text("made\n"),
    lambda file: file.write_text("edited in place\n"),
    lambda file: file.chmod(0o600),
    rename_over,
    Path.unlink,
]


def state_of(file: Path) -> object:
    return (file.stat().st_size, file.stat().st_mode, file.read_text()) if file.exists() else None


def delays(root: Path, wrapper: list[str], load: str, rounds: int) -> list[float]:
    file, seconds = root / "a/b/c/f", []
    script = f'rm -rf new; {load} python3 -c "$0"'
    with subprocess.Popen(["timeout", str(views.STEP_SECONDS), *wrapper, views.WARDFS, "run",
                           "--", "bash", "-c", script, WATCHER], cwd=root, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        def seen_at() -> float:
            assert process.stdin and process.stdout
            print(state_of(file), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        seen_at()
        for change in CHANGES * rounds:
            time.sleep(random.uniform(0, 0.02))
            change(file)
            changed = time.monotonic()
            seconds.append(seen_at() - changed)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40, help=f"of {len(CHANGES)} changes each")
    args = parser.parse_args()
    views.become_ordinary_user([sys.executable, *sys.argv])

    print(f"{'ms':16}{'median':>8}{'99%':>8}{'longest':>8}")
    for name, (wrapper, load) in CONDITIONS.items():
        with tempfile.TemporaryDirectory(prefix="wardfs-bench-", dir="/var/tmp") as scratch:
            views.use_scratch(Path(scratch))
            root = Path(scratch, "tree")
            workloads.make_tree(root, 2000)
            (root / "a/b/c").mkdir(parents=True)
            seconds = sorted(delays(root, wrapper, load, args.rounds))
        figures = statistics.median(seconds), seconds[len(seconds) * 99 // 100 - 1], seconds[-1]
        print(f"{name:16}" + "".join(f"{figure * 1000:8.1f}" for figure in figures))


if __name__ == "__main__":
    main()
