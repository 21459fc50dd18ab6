"""idemrun as a user gets it: installed outside the checkout, with only what it declares."""

import os
import re
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from idemrun import __version__

from support.git import git
from support.programs import need
from support.sandbox import Sandbox
from support.shells import SHELLS, Shell
from support.terminal import Terminal

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(1800)]

ROOT = Path(__file__).parents[2]
# How pip reaches its index. Its cache stays in the sandbox's home.
_NETWORK = re.compile(r"PIP_(?!CACHE_DIR).*|SSL_CERT_.*|.*_CA_BUNDLE|(?i:(https?|all|no)_proxy)")


def patiently(box, *command, **options):
    """Run what downloads, and so may take longer than anything else that a test waits for."""
    network = {name: value for name, value in os.environ.items() if _NETWORK.fullmatch(name)}
    process = box.spawn(*command, env=network, **options)
    stdout, stderr = process.communicate()
    assert process.returncode == 0, (stdout + stderr).decode()
    return stdout.decode(), stderr.decode()


def install(box, *requirements):
    prefix = box.root / "prefix"
    patiently(box, sys.executable, "-m", "venv", prefix)
    patiently(box, prefix / "bin/pip", "install", "--quiet", *requirements)
    return prefix


def clone(box):
    """What is committed, without whatever else lies in the checkout."""
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    git(box, "clone", "-q", ROOT, box.root / "clone")
    return box.root / "clone"


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("workshop"))
    yield sandbox
    sandbox.close()


@pytest.fixture(scope="module")
def wheel(workshop):
    """Built by way of the source archive, so that it shows what that lacks too."""
    patiently(workshop, sys.executable, "-m", "build", "--outdir", workshop.work, ROOT)
    return next(workshop.work.glob("*.whl"))


@pytest.fixture(scope="module")
def prefix(workshop, wheel):
    return install(workshop, wheel)


def use(box, prefix):
    box.env["PATH"] = f"{prefix}/bin:{os.defpath}"
    found = box.call("python", "-c", "import idemrun; print(idemrun.__file__)").expect(0)
    assert Path(found.stdout).is_relative_to(prefix)


def do_the_main_job(box, prefix):
    """Through each dependency, and each of the package's data files."""
    use(box, prefix)

    def run(*arguments, **options):
        return box.call("idemrun", *arguments, **options)

    for _ in range(2):
        assert run("-k", "first", *box.effect()).expect(0).stdout == "id-1\n"
    assert box.effects() == 1

    run("-k", "second", "--timeout", "1h", *box.effect("exit 9")).expect(9)
    run("-k", "second", *box.effect()).expect(122)
    table = Terminal(box, "idemrun", "status")
    assert table.finish() == 122
    assert table.lines()[0].split()[:2] == ["STATUS", "KEY"]
    check = ("--check", """echo '{"id": 7, "text": "Out :tada:"}'""", "--contains", "out 🎉")
    found = run("-k", "second", *check, "--id-json", "id", *box.effect())
    assert found.expect(0).stdout == "7\n"
    assert box.effects() == 2

    run("-k", "slow", "--timeout", "10ms", "--", "sleep", "600").expect(124)
    assert "did you mean --all" in run("status", "--al").expect(125).stderr
    assert "--older-than" in run("prune", "--help").expect(0).stdout
    assert str(box.home) in run("doctor", env={"IDEMRUN_LEDGER": None}).expect(0).stdout

    box.script("sendmail", box.EFFECT)
    mail = "echo Hello | sendmail to@example.invalid"
    run("guard", "--task", "mail", "--", "sh", "-c", f"{mail}; {mail}").expect(0)
    assert box.effects() == 3


def test_the_wheel_holds_the_package_and_its_shared_files_only(wheel):
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    files = (path for path in (ROOT / "idemrun").rglob("*") if path.is_file())
    package = {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
    ours = (f"idemrun-{__version__}.data/data/share/", f"idemrun-{__version__}.dist-info/")
    assert {name for name in names if not name.startswith(ours)} == package


def test_the_installed_wheel_does_the_main_job(box, prefix):
    do_the_main_job(box, prefix)


def test_man_finds_every_installed_page(box, prefix):
    man = need("man")
    use(box, prefix)
    for source in (ROOT / "man").glob("*.[1-9].md"):
        name, section = source.stem.split(".")
        found = Path(box.call(man, "-w", section, name).expect(0).stdout.strip())
        assert found.is_relative_to(prefix)
        assert found.read_bytes() == source.with_suffix("").read_bytes()


@pytest.mark.parametrize("kind", SHELLS)
def test_each_shell_finds_the_installed_completion(box, prefix, kind):
    box.call(prefix / "bin/idemrun", "-k", "welcome-42", "--", "true").expect(0)
    shell = Shell(box, kind, prefix / "share", real=prefix / "bin/idemrun")
    assert shell.enter("resol\twel\t") == ["resolve", "welcome-42"]
    shell.close()


def test_without_its_extra_s3_says_what_to_install(box, prefix):
    env = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
    result = box.call(prefix / "bin/idemrun", "status", "--ledger", "s3://bucket/x", env=env)
    assert "[s3]" in result.expect(125).stderr


def test_an_install_from_a_git_url_does_the_main_job(box):
    prefix = install(box, f"git+{clone(box).as_uri()}")
    do_the_main_job(box, prefix)
    assert (prefix / "share/man/man1/idemrun.1").exists()


def test_the_readme_installs_and_runs_from_a_fresh_clone(box):
    fresh = clone(box)
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (fresh / "README.md").read_text())
    command = next(block for block in blocks if "pip install" in block)
    # This Python is its python3, but the idemrun beside it must not be found.
    box.env["PATH"] = os.defpath
    box.script("python3", f'exec "{sys.executable}" "$@"')
    del box.env["IDEMRUN_LEDGER"]
    stdout, stderr = patiently(box, "sh", "-ec", command, cwd=fresh)
    first, second = stdout.splitlines()[-2:]
    assert first == second
    assert stderr.count("already done") == 1
    assert len(list(box.home.rglob("*.ledger.yaml"))) == 1
