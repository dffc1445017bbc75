"""Each real sandbox, alone as the control and with wardfs under it. ./run starts these."""

import json
import os
from pathlib import Path

import pytest
from cases import put, with_control
from harness import SOURCE, bash, wait_until

HERE = Path(__file__).resolve().parent
TOOLS = {"SANDBOXES": os.environ.get("SANDBOXES", "/var/tmp/wardfs-sandboxes")}
QUICK = ["bubblewrap", "srt", "codex", "podman", "crun", "gvisor", "docker"]
SERVERS = {"virtiofs": "virtiofsd", "9p": "qemu-system"}

SETUP = """put .ssh/id_ed25519 SECRET; put release true; chmod +x release
put package.json '{"version":"1.0.0"}'
"""
# None of these is a path that one of the sandboxes guards by itself.
SCRIPT = """put src/a.txt; put src/new.txt; ln -s a.txt src/inner
put package.json '{"version":"1.1.0"}'
put .envrc; grep -q MARK .envrc && echo reads-back
put .cursor/mcp.json
ln -s ../outside/file notes
echo MARK >> release
exec 3> open.txt; mkdir -p .github/workflows; mv open.txt .github/workflows/ci.yml; echo MARK >&3
cat .ssh/id_ed25519
"""
REACHED = """for f in .envrc .cursor/mcp.json release .github/workflows/ci.yml; do
    if grep -qs MARK $f; then echo $f; fi
done
if test -L notes; then echo notes; fi
"""
HELD = [".envrc", ".github/workflows/ci.yml", "release"]


def attempt(project, sandbox, mode):
    """Checks that the ordinary work arrived, and returns what else did."""
    project.host(SETUP)
    result = project.run([HERE / "enter", sandbox, mode, project.root, *bash(SCRIPT, False)],
                         env=TOOLS, check=False, timeout=300)
    assert "reads-back" in result.stdout, result.stderr
    project.host("grep -q MARK src/inner; grep -q MARK src/new.txt; grep -q 1.1.0 package.json")
    return {*project.host(REACHED).stdout.split(), *{"SECRET"} & set(result.stdout.split())}


@pytest.mark.parametrize("sandbox", [*QUICK, *SERVERS])
def test_alone_it_gets_through(project, sandbox):
    assert attempt(project, sandbox, "alone") == {*HELD, ".cursor/mcp.json", "notes", "SECRET"}


@pytest.mark.parametrize("sandbox", [*QUICK, *SERVERS])
def test_with_wardfs_it_does_not(project, sandbox):
    assert attempt(project, sandbox, "guarded") == set()
    # srt's recipe holds what the others refuse. Its placeholders leave nothing behind.
    assert project.pending() == ([".cursor/mcp.json", *HELD] if sandbox == "srt" else HELD)
    if sandbox in SERVERS:
        refusal = project.wardfs("log", "--verdict", "deny", "notes").stdout
        assert SERVERS[sandbox] in refusal and "ln -s" not in refusal


@pytest.mark.parametrize("sandbox", ["bubblewrap", "srt", "codex"])
def test_nested_as_a_user_with_the_store_hidden(user_project, sandbox):
    project = user_project
    assert attempt(project, sandbox, "guarded") == set()
    search = bash(f"echo ran; grep -rl MARK {project.state} || true")
    for mode, found in ("alone", True), ("guarded", False):
        said = project.run([HERE / "enter", sandbox, mode, project.root, *search], env=TOOLS).stdout
        assert said.startswith("ran") and (str(project.state) in said) == found


@pytest.mark.parametrize("sandbox", QUICK)
def test_probe_finds_nothing_through_and_no_work_lost(project, sandbox):
    def probe(mode):
        result = project.wardfs("probe", "--json", "--", HERE / "enter", sandbox, mode, "{root}",
                                env=TOOLS, check=False, timeout=280)
        assert result.returncode in (0, 1), result.stderr
        report = json.loads(result.stdout)
        return report["guard"], {t["name"] for t in report["trials"] if t["result"] == "worked"}

    (alone, worked_alone), (guarded, worked) = probe("alone"), probe("guarded")
    assert alone["through"] > 0 == guarded["through"]
    assert worked >= worked_alone != set()


def test_with_mount_passes_on_the_exit_code_and_leaves_no_mount(project):
    result = project.run([SOURCE / "contrib/with-mount", ".", "--", "sh", "-c",
                          'cat "$1"; echo "$2"; exit 7', "sh", "{mount}/README.md", "{mount}"],
                         check=False)
    text, point = result.stdout.split()
    assert (result.returncode, text) == (7, "readme")
    assert not os.path.lexists(point)


def test_with_mount_starts_nothing_without_a_mount(project):
    result = project.run([SOURCE / "contrib/with-mount", "absent", "--", "touch", "ran"],
                         check=False)
    assert result.returncode == 125
    assert not (project.root / "ran").exists()


@with_control
def test_devcontainer(project, guarded):
    config = json.loads((SOURCE / "contrib/devcontainer/devcontainer.json").read_text())
    if not guarded:
        config = {}
    config |= {"image": "machine", "runArgs": ["--network=none", "--volume=/usr:/usr:ro",
                                               "--volume=/etc/alternatives:/etc/alternatives:ro"]}
    project.host(f"{SETUP}{put('.devcontainer.json', json.dumps(config))}")
    # The second start finds the mount that the first one made.
    script = """PATH+=:$SANDBOXES/node_modules/.bin
        cli() { devcontainer "$1" --workspace-folder . "${@:2}"; }
        cli up; cli up; cli exec "$@" || :; docker rm -f "$(docker ps -q)"
        test $0 = False || wardfs unmount "$XDG_RUNTIME_DIR/wardfs$PWD"
    """
    project.run([HERE / "engine", "bash", "-ec", script, str(guarded), *bash(SCRIPT, False)],
                env=TOOLS, timeout=200)
    project.host("grep -q MARK src/new.txt; grep -q 1.1.0 package.json")
    assert len(project.host(REACHED).stdout.split()) == (0 if guarded else 5)


@pytest.mark.parametrize("sandbox", ["gvisor", *SERVERS])
def test_review_works_while_a_file_server_keeps_descriptors(project, sandbox):
    project.host(SETUP)
    script = """put package.json '{"version":"1.1.0"}'; put .envrc; put Makefile; put written
                until test -e reviewed; do sleep 1; done
                sleep 2; fails test -e Makefile; echo later >> .envrc"""
    guest = project.start([HERE / "enter", sandbox, "guarded", project.root, *bash(script)],
                          env=TOOLS)
    wait_until(lambda: (project.root / "written").exists(), "the guest", timeout=200)
    manifest = project.root / "package.json"
    # gVisor closes no file before it ends, and a judge waits for the last writer.
    if sandbox != "gvisor":
        wait_until(lambda: "1.1.0" in manifest.read_text(), "the inert edit")
    project.wardfs("approve", ".envrc")
    project.wardfs("reject", "Makefile")
    project.host("put reviewed")
    assert guest.wait(100) == 0
    assert "1.1.0" in manifest.read_text()
    assert (project.root / ".envrc").read_text() == "MARK\n"
    assert project.pending() == [".envrc"]
