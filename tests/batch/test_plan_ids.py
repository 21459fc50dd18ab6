"""`{step.id}` in a plan, and a done step whose earlier id is now another."""

import json

import pytest

from support.programs import need
from support.sheets import save
from support.web import Reply, Web

UPLOAD = {"name": "up-load", "always": True, "run": ["cat", "id"]}
NOTE = ["sh", "-c", 'printf "%s\\n" "$*" >> "$TARGET"', "-"]


def plan(box, upload_id, *steps, options=(), **top):
    save(box, "id", upload_id)
    save(box, "plan.yaml", json.dumps({**top, "steps": [UPLOAD, *steps]}))
    return box.run("batch", "--plan", "plan.yaml", *options)


def test_an_id_is_filled_in_once_and_other_braces_stay(box):
    words = ["{up-load.id}", "{up_load.id:json}", "{up-load.id:url}", "{{up-load.id}}", "{v}"]
    plan(box, 'a "{v}"', {"key": "one", "run": [*NOTE, *words, "{{v}}", "{{upload.id}}"]}).expect(0)
    plan(box, "{v}", {"key": "two", "run": [*NOTE, *words]}, vars={"v": "{up-load.id}"}).expect(0)
    assert box.lines() == [
        'a "{v}" "a \\"{v}\\"" a%20%22%7Bv%7D%22 {up-load.id} {v} {{v}} {{upload.id}}',
        '{v} "{v}" %7Bv%7D {up-load.id} {up-load.id}',
    ]


def test_a_request_announces_what_was_uploaded(box):
    need("curl")

    class Chat(Web):
        def answer(self, request):
            heard.append((request.path, json.loads(request.body)))
            return Reply(201)

    heard = []
    with Chat() as chat:
        run = ["curl", "-sS", "{up-load.id}", "-d", '{"get":{up-load.id:json}}']
        for _ in range(2):
            plan(box, f"{chat.url}/a", {"key": "k", "http": True, "run": run}).expect(0)
        assert [body for _, body in heard] == [{"get": f"{chat.url}/a"}]


def test_an_id_may_name_a_file(box):
    save(box, "notes", "the notes")
    copy = {"key": "a", "input": "{up-load.id}", "creates": "{up-load.id}.copy"}
    copy["run"] = ["cp", "{up-load.id}", "{up-load.id}.copy"]
    post = {"key": "b", "check": "cat notes.copy", "contains-file": "{up-load.id}", "run": NOTE}
    plan(box, str(box.work / "notes"), copy, post).expect(0)
    assert ((box.work / "notes.copy").read_text(), box.effects()) == ("the notes", 0)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"key": "k-{up-load.id}"}, "cannot be part of a key"),
        ({"task": "t", "step": "s", "input": "{up-load.id}"}, "cannot be part of a key"),
        ({"key": "k", "run": "echo {up-load.id}"}, 'write "$IDEMRUN_ID_UP_LOAD"'),
        ({"key": "k", "check": "test {up-load.id}"}, 'write "$IDEMRUN_ID_UP_LOAD"'),
        ({"key": "k", "note": "{upload.id}"}, "did you mean {up-load.id}?"),
        ({"key": "k", "name": "own", "note": "{own.id}"}, "names no earlier step"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(box, step, cause):
    steps = {"key": "first", "run": NOTE}, {"run": NOTE, **step}
    assert cause in plan(box, "1", *steps).expect(125).stderr
    assert box.effects() == 0


def test_a_missing_id_is_never_filled_in(box):
    step = {"key": "k", "run": [*NOTE, "{up-load.id}"]}
    assert "printed no id" in plan(box, "", step).expect(125).stderr
    assert box.effects() == 0


@pytest.mark.parametrize("run", [[*NOTE, "{up-load.id}"], 'echo $IDEMRUN_ID_UP_LOAD >> "$TARGET"'])
def test_another_id_is_no_new_action_but_gets_a_warning(box, run):
    step = {"task": "t", "step": "s", "strict": True, "run": run}
    plan(box, "1", step).expect(0)
    assert "warning" not in plan(box, "1", step).expect(0).stderr
    assert "another $IDEMRUN_ID_UP_LOAD, which is now 2" in plan(box, "2", step).expect(0).stderr
    assert box.lines() == ["1"]


@pytest.mark.parametrize("was_there", ["", "id1\n"])
@pytest.mark.parametrize(
    "check",
    [
        {"check": 'grep -q "$IDEMRUN_ID_UP_LOAD" "$TARGET"'},
        {"check": 'cat "$TARGET"', "contains": "{up-load.id}"},
    ],
)
def test_strict_stops_at_a_step_whose_check_uses_the_changed_id(box, check, was_there):
    box.target.write_text(was_there)
    tag = {"key": "tag", "strict": True, "run": [*NOTE, "{up-load.id}"], **check}
    ship = {"key": "ship", "run": [*NOTE, "shipped"]}
    plan(box, "id1", tag).expect(0)
    assert "--accept-changes" in plan(box, "id2", tag, ship).expect(125).stderr
    assert box.lines() == ["id1"]
    plan(box, "id2", tag, options=["--accept-changes"]).expect(0)
    assert "warning" not in plan(box, "id2", tag, ship).expect(0).stderr
    assert box.lines() == ["id1", "shipped"]
