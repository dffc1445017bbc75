"""Builds wardfs as a user would, removes the checkout, and uses what was installed.

Each test compiles the tree, so pytest runs them only by name: .ci/run packages
"""

import re
import shutil

import pytest
from harness import SOURCE

BUILD_SECONDS = 550
MAIN_JOB = """
    test "$(command -v wardfs)" = "$PREFIX/bin/wardfs"
    wardfs doctor
    wardfs run -- sh -c 'echo new > src/a.txt; echo true > .envrc; ! touch .git/hooks/pre-commit'
    grep -q new src/a.txt; test ! -e .envrc -a ! -e .git/hooks/pre-commit
    wardfs diff > ../diff; grep -q true ../diff
    wardfs approve .envrc; test -f .envrc
    tar -C ../outside -cz file | wardfs import -; test -f file
    man -M "$PREFIX/share/man" -w wardfs wardfs-policy
"""


@pytest.fixture
def checkout(project):
    """A clone, by URL, of a repository with the tree's files as they are now."""
    project.host(f"""mkdir ../origin; cd ../origin
        git -C {SOURCE} -c safe.directory='*' ls-files -zco --exclude-standard |
            tar -C {SOURCE} --null --ignore-failed-read -cT - | tar -x --no-same-owner
        git init -q; git add -A; git commit -qm tree
        git clone -q "file://$PWD" ../checkout; rm -rf ../origin""")
    return project.base / "checkout"


def do_main_job(project, prefix):
    project.host(MAIN_JOB, env={"PREFIX": str(prefix), "PATH": f"{prefix}/bin:/usr/bin:/bin"})


def test_meson_install_from_a_clone(project, checkout):
    prefix = project.base / "prefix"
    project.host(f"""meson setup build --prefix {prefix} -Dtests=false -Doptimization=0
        meson install -C build""", cwd=checkout, timeout=BUILD_SECONDS)
    shutil.rmtree(checkout)
    do_main_job(project, prefix)


def test_deb(project, checkout):
    project.run(["dpkg-buildpackage", "-b", "--no-sign"], cwd=checkout, timeout=BUILD_SECONDS)
    assert project.host("git status --porcelain", cwd=checkout).stdout == ""
    shutil.rmtree(checkout)
    [deb] = project.base.glob("wardfs_*.deb")
    depends = project.run(["dpkg-deb", "-f", deb, "Depends"]).stdout
    assert re.search(r"libarchive\d", depends) and re.search(r"libgit2-\d", depends)
    project.run(["apt-get", "--simulate", "--no-download", "install", deb])

    # The scratch root has none of the dependencies; apt has just found them on this machine.
    root = project.base / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["unshare", "-r", "dpkg", f"--root={root}", "--log=/dev/null", "--force-depends"]
    path = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    project.run([*dpkg, "--install", deb], env=path)
    version = project.run(["dpkg-deb", "-f", deb, "Version"]).stdout
    assert project.run([root / "usr/bin/wardfs", "--version"]).stdout == f"wardfs {version}"
    for name in ("bash-completion/completions/wardfs.bash", "zsh/vendor-completions/_wardfs",
                 "fish/vendor_completions.d/wardfs.fish", "wardfs/apparmor/wardfs",
                 "wardfs/contrib/with-mount",
                 "systemd/user/wardfs@.service", "doc/wardfs/install.md"):
        assert (root / "usr/share" / name).is_file(), name
    do_main_job(project, root / "usr")
    project.run([*dpkg, "--purge", "wardfs"], env=path)
    assert not (root / "usr").exists()
