"""--github, read as the Actions runner reads it."""

import pytest


@pytest.fixture
def outputs(box):
    """Takes the step's outputs, as `NAME=VALUE` or `NAME<<END` and the lines up to END."""
    path = box.env["GITHUB_OUTPUT"] = box.root / "outputs"

    def take():
        found, lines = {}, iter(path.read_bytes().decode().split("\n")[:-1])
        for line in lines:
            name, _, value = line.partition("=")
            if "<<" in name:
                name, _, end = line.partition("<<")
                value = "\n".join(iter(lines.__next__, end))
            found[name] = value
        path.unlink()
        return found

    return take


def annotations(result):
    lines = (result.stderr + result.stdout).splitlines()
    commands = [line for line in lines if line.lstrip().startswith("::")]
    assert all(command.startswith("::error::") for command in commands)
    return [line[9:].replace("%0A", "\n").replace("%25", "%") for line in commands]


def test_outputs_are_added_for_a_run_a_skip_and_a_find(box, outputs):
    box.env["GITHUB_OUTPUT"].write_text("earlier=1\n")
    ran = box.run("--github", "-k", "k", *box.effect()).expect(0)
    assert (ran.stdout, ran.stderr) == ("id-1\n", "")
    assert outputs() == {"earlier": "1", "status": "created", "id": "id-1"}
    box.run("--github", "-k", "k", *box.effect()).expect(0)
    assert outputs() == {"status": "skipped", "id": "id-1"}
    box.run("--github", "-k", "other", *box.CHECK, *box.effect()).expect(0)
    assert outputs() == {"status": "already_existed", "id": ""}
    assert box.effects() == 1


@pytest.mark.parametrize(
    "remote_id", ["a<<b", "1\nstatus=failed", "1\rstatus=failed", "%0A é=$(x)"]
)
def test_an_id_stays_text(box, outputs, remote_id):
    line = ("--github", "-k", "k", "--print-id", "--id-regex", "(?s).+")
    box.run(*line, "--", "printf", "%s", remote_id).expect(0)
    assert outputs() == {"status": "created", "id": remote_id}


def test_doubt_is_annotated_with_its_way_out(box, outputs):
    key = "100%0A::warning::x"
    failed = box.run("--github", "-k", key, "--note", "a\n::warning::b", *box.effect("exit 3"))
    assert annotations(failed.expect(3)) == []
    assert outputs() == {"status": "failed", "id": "id-1"}
    doubt = box.run("--github", "-k", key, "--json", *box.effect()).expect(122)
    (text,) = annotations(doubt)
    assert text.startswith(f"{key}: IN DOUBT")
    assert set(doubt.json["recovery"]) < set(text.split("\n"))
    assert outputs() == {"status": "in_doubt", "id": ""}


def test_an_unrecorded_success_is_annotated_and_keeps_its_id(box, disk, outputs):
    gate = box.gate()
    process = box.start("--github", "-q", "-k", "k", *box.effect(gate.shell))
    gate.wait()
    disk.make_read_only()
    gate.open()
    failed = process.finish().expect(120)
    (text,) = annotations(failed)
    assert "THE COMMAND SUCCEEDED" in text
    assert failed.pastes[0] in text.split("\n")
    assert outputs() == {"status": "unrecorded", "id": "id-1"}


def test_a_refusal_has_its_status(box, outputs):
    box.ledger.write_text("not a directory")
    box.run("--github", "-k", "k", *box.effect()).expect(125)
    assert outputs() == {"status": "refused", "id": ""}


@pytest.mark.parametrize("path", [None, "/no/such/directory/outputs"])
def test_outputs_that_cannot_be_written_do_not_invite_a_retry(box, path):
    ran = box.run("--github", "-k", "k", *box.effect(), env={"GITHUB_OUTPUT": path}).expect(0)
    assert "warning: --github" in ran.stderr
    assert box.record("k")["state"] == "done"


def test_a_refusal_before_there_is_a_ledger_sets_the_status_too(box):
    outputs = box.root / "outputs"
    line = ("--github", "-k", "k", "--ledger", "relative", *box.effect())
    box.run(*line, env={"GITHUB_OUTPUT": outputs}).expect(125)
    assert outputs.read_text() == "status=refused\nid=\n"
