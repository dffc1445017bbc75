#!/usr/bin/env python3
"""Shows how start-up, time per file and the daemon's memory grow with the tree and the rules."""

import argparse
import json
import os
import resource
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import views
import workloads

WALK = "find . -name .git -prune -o -type f -size +0"


def make_empty_tree(root: Path, count: int) -> Path:
    for folder in range(count // 100):
        path = root / f"a{folder // 100}/b{folder}"
        path.mkdir(parents=True)
        for number in range(100):
            os.mknod(path / f"file-{number:05}.txt", 0o100644)
    workloads.shell("git init -q", root)
    return root


def run_to_its_end(argv: list[str], cwd: Path) -> None:
    """Waits on a pidfd: subprocess's own timeout polls, which rounds up to 32, 64 or 114 ms."""
    with subprocess.Popen(argv, cwd=cwd) as process, open(os.pidfd_open(process.pid)) as end:
        if not select.select([end], [], [], views.STEP_SECONDS)[0]:
            process.kill()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, argv)


def start_up(commands: dict[str, tuple[list[str], Path]], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, (argv, cwd) in commands.items():
            start = time.perf_counter()
            run_to_its_end(argv, cwd)
            times[name].append(time.perf_counter() - start)
            time.sleep(0.05)
    return {name: statistics.median(values) for name, values in times.items()}


def daemon_of(root: Path) -> Path:
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if ((process / "comm").read_text() == "wardfs-daemon\n"
                    and os.fsencode(root) in (process / "cmdline").read_bytes().split(b"\0")):
                return process
        except OSError:
            continue
    raise SystemExit("bench: the daemon has ended")


def memory(daemon: Path) -> int:
    fields = dict(line.split(":", 1) for line in (daemon / "status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) * 1024


def ticks(daemon: Path) -> int:
    return sum(map(int, (daemon / "stat").read_text().rsplit(")", 1)[1].split()[11:13]))


def first_walk(root: Path, count: int, rounds: int) -> dict[str, float]:
    seconds, grown, idle = [], 0, 0
    for _ in range(rounds):
        with views.fresh("wardfs", root) as shell:
            daemon = daemon_of(root)
            before = memory(daemon)
            seconds.append(shell.time(WALK))
            grown = memory(daemon) - before
            time.sleep(0.5)
            start = ticks(daemon)
            time.sleep(1)
            idle += ticks(daemon) - start
    return {"microseconds_per_file": round(statistics.median(seconds) / count * 1e6, 2),
            "bytes_per_file": round(grown / count), "idle_ticks": idle}


def rules_ratio(base: Path, rounds: int) -> float:
    """Unpacking and removing 2,000 files with ten times the rules, over the same with the usual."""
    root = base / "rules"
    workloads.make_tree(root, 2000)
    show = [views.WARDFS, "policy", "show", "--json"]
    shown = json.loads(subprocess.check_output(show, cwd=root))
    count = 9 * sum(len(rule["patterns"]) for rule in shown["rules"])
    shapes = ["**/tool{}.conf", "**/.tool{}/", "**/*.kind{}", "**/tool{}-*.yml"]
    policy = base / "many.json"
    policy.write_text(json.dumps({"hold": [shapes[n % 4].format(n) for n in range(count)]}))
    times: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(rounds):
        for many in times:
            with views.fresh("wardfs", root, ("--policy", str(policy)) if many else ()) as shell:
                times[many].append(shell.time(f"{workloads.UNPACK}; rm -r new"))
    return round(statistics.median(times[True]) / statistics.median(times[False]), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--walk", type=int, metavar="FILES",
                        help="only walk this many files, with at most 1,024 descriptors")
    args = parser.parse_args()
    views.become_ordinary_user([sys.executable, *sys.argv])

    with tempfile.TemporaryDirectory(prefix="wardfs-bench-", dir="/var/tmp") as scratch:
        base = Path(scratch)
        views.use_scratch(base)
        if args.walk:
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
            print(json.dumps(first_walk(make_empty_tree(base / "tree", args.walk), args.walk, 1)))
            return
        trees = {count: make_empty_tree(base / str(count), count)
                 for count in (1000, 10_000, 100_000)}
        run = [views.WARDFS, "run", "--", "true"]
        commands = {"small": (run, trees[1000]), "large": (run, trees[100_000])}
        if shutil.which("srt"):
            commands["srt"] = (["srt", "-c", "true"], trees[1000])
        start = start_up(commands, 3 * args.rounds)
        print(json.dumps({
            "start_ms": {name: round(value * 1000, 1) for name, value in start.items()},
            "start_100000_over_1000": round(start["large"] / start["small"], 2),
            "start_over_srt": round(start["small"] / start["srt"], 3) if "srt" in start else None,
            "walk": {count: first_walk(trees[count], count, args.rounds)
                     for count in (10_000, 100_000)},
            "ten_times_the_rules": rules_ratio(base, args.rounds),
        }, indent=1))


if __name__ == "__main__":
    main()
