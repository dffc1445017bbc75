"""One trial: a new project, the work, one mishap, and the checks."""

import contextlib
import errno
import io
import json
import mmap
import os
import random
import shutil
import signal
import stat
import struct
import tarfile
import threading
import time

from harness import WARDFS, Project

from . import work

LIBRARY = WARDFS.parent.parent / "tests/crash/fault.so"
PLAN = struct.Struct("4i112s")  # struct plan in fault.c
KILL = 0
DISK_PAGES, PAGE = 256, 4096
INCOMING = ".wardfs-incoming"


def preload(project, **settings):
    """The environment that puts fault.c into a command."""
    return {"LD_PRELOAD": str(LIBRARY), **settings,
            "ASAN_OPTIONS": project.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


class Rig(Project):
    """Each kind of trial takes a number. With 0 nothing goes wrong, and it returns the highest."""

    def __init__(self, store_apart):
        super().__init__(git=False)
        self.point = self.base / "mount"
        self.point.mkdir()
        self.store_apart = store_apart
        if store_apart:
            self.host(f"mount -t tmpfs -o size={DISK_PAGES * PAGE} none {self.state}")
        with open(self.base / "plan", "w+b") as file:
            file.truncate(PLAN.size)
            self.plan = mmap.mmap(file.fileno(), PLAN.size)
        self.preload = preload(self, FAULT_PLAN=str(self.base / "plan"))
        self.seconds = 0

    def renew(self):
        if os.path.ismount(self.point) or str(self.point) in self._mounts():
            self.wardfs("unmount", "--lazy", self.point)
        for folder in (self.root, self.state / "wardfs"):
            shutil.rmtree(folder, ignore_errors=True)
        work.lay_out(self.root)
        self._started.clear()
        self.arm(0, KILL)

    def arm(self, number, error):
        # Any call can meet EIO. Only one that changes something can lack room, or is a step.
        self.plan[:] = PLAN.pack(0, number, error, error != errno.EIO, b"")

    def calls(self):
        return PLAN.unpack(self.plan)[0]

    def hit(self):
        """The call that the mishap met, if it came to that."""
        return PLAN.unpack(self.plan)[-1].rstrip(b"\0").decode(errors="replace")

    @contextlib.contextmanager
    def mounted(self, **options):
        result = self.wardfs("mount", self.root, self.point, check=False, **options)
        assert result.returncode in (0, 1) and (result.stderr or not result.returncode), result
        try:
            yield result.returncode == 0
        finally:
            if result.returncode == 0:
                self.wardfs("unmount", self.point)

    def next_run(self):
        """The tree that a new run sees."""
        packed = self.run([*self.guard(), "tar", "c", "--hard-dereference", "."], text=False).stdout
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            return {member.name[2:]: work.entry(stat.S_IFLNK, member.linkname) if member.issym()
                    else work.entry(member.mode, archive.extractfile(member).read().decode())
                    for member in archive if not member.isdir()}

    def without_incoming(self, tree):
        """A copy from another file system may be left under this name, until the next run."""
        return {path: value for path, value in tree.items()
                if not (self.store_apart and os.path.basename(path) == INCOMING)}

    def check_store(self):
        self.wardfs("log", "--verify")
        self.wardfs("fsck")

    def check(self, done):
        work.check_host(self.without_incoming(work.read_tree(self.root)))
        work.check_view(self.next_run(), done)
        work.check_host(work.read_tree(self.root))
        assert work.read_tree(self.outside) == {"file": ("file", "kept\n")}
        self.check_store()

    def fault(self, number, error):
        """Counts from the start of `wardfs mount` to the daemon's end."""
        done, errors = [0] * len(work.TASKS), []
        self.arm(number if error != KILL else 0, error)
        with self.mounted(env=self.preload) as live:
            if error == KILL:
                self.arm(number, KILL)
            if live:
                done, errors = work.perform_all(self.point)
        assert number or (live and not errors), errors
        assert error == KILL or all(e.errno != errno.ENOTCONN for e in errors), "the daemon died"
        self.check(done)
        return self.calls()

    def kill(self, number):
        """kill -9 at a random moment within the time that the work last took undisturbed."""
        with self.mounted() as live:
            assert live
            daemon = json.loads(self.wardfs("status", "--requests", "--json").stdout)["pid"]
            delay = random.Random(number).uniform(0, self.seconds)
            killer = threading.Timer(delay, os.kill, (daemon, signal.SIGKILL))
            start = time.monotonic()
            if number:
                killer.start()
            done, errors = work.perform_all(self.point)
            if not errors:
                self.seconds = time.monotonic() - start
            if number:
                killer.join()
        if errors:
            self.plan[:] = PLAN.pack(0, 0, 0, 0, os.fsencode(f"at {errors[0].filename}"))
        self.check(done)
        return 1000

    def full(self, number):
        """The store's disk has number - 1 pages left when the work starts."""
        ballast = self.state / "ballast"
        with self.mounted() as live:
            assert live
            free = os.statvfs(self.state).f_bavail
            ballast.write_bytes(bytes(max(0, free - number + 1) * PAGE if number else 0))
            done, errors = work.perform_all(self.point)
            used = free - os.statvfs(self.state).f_bavail
        ballast.unlink()
        assert all(error.errno == errno.ENOSPC for error in errors), errors
        assert errors or number != 1, "nothing failed on a full disk"
        if errors:
            self.plan[:] = PLAN.pack(0, 0, 0, 0, b"ENOSPC")
        self.check(done)
        return used + 1

    def approve(self, number, error):
        """With no daemon running, the command itself writes the host's tree."""
        with self.mounted():
            done, errors = work.perform_all(self.point)
            assert not errors, errors
            new = work.read_tree(self.point)
        old = work.read_tree(self.root)
        wanted = {path: value for path, value in new.items() if "node_modules/" not in path}
        self.arm(number, error)
        command = ["approve", "--all", "--yes"]
        result = self.wardfs(*command, env=self.preload, check=False)
        assert result.returncode >= 0 or error == KILL, result
        host = self.without_incoming(work.read_tree(self.root))
        for path in host.keys() | old.keys():
            assert host.get(path) in (old.get(path), wanted.get(path)), f"{path} is not whole"
        assert result.returncode or host == wanted, "approve claimed more than it did"
        work.check_view(self.next_run(), done)
        self.wardfs(*command)
        assert work.read_tree(self.root) == wanted, "a second approve didn't finish the job"
        self.check_store()
        return self.calls()
