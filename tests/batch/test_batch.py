"""Batches over a list of items."""

import json
import random
import shlex
import signal
import threading

import pytest

from support.sandbox import IDEMRUN, is_gone, until
from support.terminal import Terminal

KEY = ("batch", "--key", "post-{item}")


def publish(then=":"):
    script = f'printf "%s\\n" "$1" >> "$TARGET"; printf "id-%s\\n" "$1"; {then}'
    return ("--", "sh", "-c", script, "publish", "{item}")


def on(item, shell):
    return f'if [ "$1" = {item} ]; then {shell}; fi'


def test_a_failed_write_stops_the_batch_and_the_same_command_finishes_it(box, disk):
    gate = box.gate()
    line = (*KEY, "one", "two", "three", *publish(on("two", gate.shell)))
    process = box.start(*line)
    gate.wait()
    disk.make_read_only()
    gate.open()
    stopped = process.finish().expect(120)
    assert "post-two: THE COMMAND SUCCEEDED (remote id id-two)" in stopped.stderr
    assert "stopped at post-two (item 2)\n1 of 3 done (1 ran, 0 skipped); 1 left" in stopped.stderr
    assert box.lines() == ["one", "two"]
    disk.mend()
    gate.open()
    assert box.run(*line).expect(0).stdout == "id-one\nid-two\nid-three\n"
    assert box.lines() == ["one", "two", "three"]


@pytest.mark.timeout(900)
@pytest.mark.long
def test_a_flaky_api_and_random_kills_give_each_item_once(box, api, scale):
    # The small size's seed gives both kinds of error, and eight kills that lie well apart.
    chance, lock = random.Random(scale(44329, full=5)), threading.Lock()
    kill_now, finished = threading.Event(), threading.Event()

    def post(body, _key):
        with lock:
            roll, kill = chance.random(), chance.random() < scale(0.2, full=0.06)
        if kill:  # lands somewhere in this item or the next
            kill_now.set()
        if roll < 0.05:
            return 503, "not committed"
        created = api.create(body)
        return (502, "committed") if roll < 0.1 else (201, created)

    api.on_post = post
    wanted = [f"entry {number}" for number in range(scale(40, full=300))]
    (box.work / "list").write_text("\n".join(wanted))
    check = ("--check", f"curl -fsS {api.url}", "--contains", "{item}", "--settle", "1")
    line = (*KEY, "--from", "list", "--tries", "9", "-q", "--no-replay", *check)
    kills = 0
    while not finished.is_set():
        kill_now.clear()
        process = box.start(*line, "--", "curl", "-fs", "-d", "{item}", api.url)
        until(lambda: kill_now.is_set() or process.poll() is not None)  # noqa: B023
        if process.poll() is None:
            process.crash()
            kills += 1
        else:
            process.finish().expect(0)
            finished.set()
        assert box.run("status", "--json").json["totals"]["in_doubt"] <= 1
    assert api.bodies == wanted
    assert kills >= 5


def test_three_copies_never_run_two_commands_at_once(box):
    script = 'mkdir busy || echo OVERLAP >> "$TARGET"; echo "$1" >> "$TARGET"; sync; rmdir busy'
    wanted = [str(number) for number in range(40)]
    line = (*KEY, "--wait", "100", *wanted, "--", "sh", "-c", script, "-", "{item}")
    for process in [box.start(*line) for _ in range(3)]:
        process.finish().expect(0)
    assert box.lines() == wanted


def test_a_changed_list_runs_only_what_is_new(box):
    listed = box.work / "list"
    listed.write_text("a\nb\na\n")
    box.run(*KEY, "--from", "list", *publish()).expect(0)
    listed.write_bytes("\ufeffb \r\n\r\n\tc\r\n\ufeffa\rd".encode())
    again = box.run(*KEY, "--from", "list", *publish()).expect(0)
    assert box.lines() == ["a", "b", "c", "d"]
    assert again.stderr.splitlines() == [
        "idemrun: [1/4] post-b: skipped, already done (id id-b)",
        "idemrun: [2/4] post-c: done (id id-c)",
        "idemrun: [3/4] post-a: skipped, already done (id id-a)",
        "idemrun: [4/4] post-d: done (id id-d)",
        "idemrun: batch: 4 of 4 done (2 ran, 2 skipped)",
    ]


def test_items_stay_text(box):
    wanted = ["$(touch pwned)", 'it\'s "q"', "[bold]x[/]", "{item} {}", "-n", " `id` "]
    check = ("--check", 'grep -qFx -e "$IDEMRUN_ITEM" "$TARGET"')
    ran = box.run(*KEY, "-0", "--from", "-", *check, *publish(), input="\0".join(wanted)).expect(0)
    assert box.lines() == wanted
    assert "post-[bold]x[/]: done" in ran.stderr
    assert not list(box.work.iterdir())


def test_placeholders_and_stdin(box):
    (box.work / "a.txt").write_text("alpha")
    options = ("--task", "t", "--step", "s", "--input", "{item}.txt", "--print-id")
    check = ("--check", 'cat "$TARGET"', "--contains-file", "{item}.txt", "--verify")
    command = ("--", "sh", "-c", 'cat - "$1" >> "$TARGET"; echo "$2"', "-", "{item}.txt", "{}")
    ran = box.run("batch", "-q", *options, *check, "a", *command, input="not for it").expect(0)
    assert (ran.stdout, ran.stderr, box.lines()) == ("{}\n", "", ["alpha"])


def test_derived_keys_tell_items_apart_when_only_a_variable_carries_them(box):
    command = ("--", "sh", "-c", 'echo "$IDEMRUN_ITEM" >> "$TARGET"')
    box.run("batch", "--task", "t", "--step", "s", "a", "b", *command).expect(0)
    box.run("batch", "--task", "t", "--step", "s", "c", "b", *command).expect(0)
    assert box.lines() == ["a", "b", "c"]


def test_an_item_has_the_key_of_the_same_single_run(box):
    box.run("--task", "t", "--step", "s", *publish()[:-1], "a").expect(0)
    box.run("batch", "--task", "t", "--step", "s", "a", *publish()).expect(0)
    assert box.lines() == ["a"]


@pytest.mark.parametrize(
    ("options", "listed", "cause"),
    [
        (("--key", "same"), "a\nb", "must hold {item}"),
        (("--task", "t", "--step", "s", "--content", "c"), "a", "must hold {item}"),
        (("--key", "{item}", "--check", "grep {item} x"), "a", '"$IDEMRUN_ITEM"'),
        (("--key", "{item}"), "a\n\nb\x07", "list:3: the key"),
        (("--key", "{item}"), "a\n" + "b" * 2000, "list:2: the key has 2000"),
        (("--key", "{item}"), "a\nb\0c", "list:2: a NUL"),
        (("--key", "{item}"), b"a\ncaf\xe9", "list:2: not UTF-8"),
        (("--key", "{item}"), "é\ne\u0301", "list:2: the key 'é' is also that of list:1"),
        (("--key", "{item:lower}"), "Ann\nann", "list:1, which is a different item"),
        (("--key", "{item}", "--creates", "{item}"), "/a\nb", "list:2: --creates b is a relative"),
        (("--key", "{item}", "--creates", "/out"), "a\nb", "list:2: --creates /out is also"),
        (("--key", "{item}"), "a\n" * 1_000_001, "limit of 1000000 lines"),
        (("--task", "t", "--step", "s"), "a\n" + "b" * 40000, "list:2: the item is longer"),
        (("--task", "t", "--step", "s", "--input", "{item}"), "list\nnone", "list:2: cannot read"),
        (("--task", "t", "--step", "s", "--input", "-"), "a", "cannot read - (stdin)"),
        (("--key", "{item}", "--ledger", "here"), "a", "relative path"),
        (("--key", "{item}", "extra"), "a", "not both"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_mistake_anywhere_is_reported_before_anything_runs(box, options, listed, cause):
    (box.work / "list").write_bytes(listed if isinstance(listed, bytes) else listed.encode())
    assert cause in box.run("batch", *options, "--from", "list", *publish()).expect(125).stderr
    assert box.effects() == 0


def test_an_endless_list_is_refused(box):
    assert "64 MiB" in box.run(*KEY, "--from", "/dev/zero", *publish()).expect(125).stderr


def test_an_empty_list_is_done_but_no_list_is_a_slip(box):
    assert "no items" in box.run(*KEY, "--from", "-", *publish()).expect(0).stderr
    box.run(*KEY, *publish(), input="a\n").expect(125)


def test_an_item_in_shell_text_gets_a_warning(box):
    assert "runs as code" in box.run(*KEY, "a", "--", "sh", "-ec", "echo {item}").stderr


def test_tries_grant_nothing_without_proof(box):
    stopped = box.run(*KEY, "--tries", "5", "a", "b", *publish("exit 28")).expect(122)
    assert "it did run on an earlier try, and exited 28" in stopped.stderr
    assert box.lines() == ["a"]


@pytest.mark.parametrize(
    ("pause", "notice"), [("--delay", "deciding again"), ("--settle", "for a late effect")]
)
def test_a_signal_between_tries_still_names_the_item_in_doubt(box, pause, notice):
    options = ("--json", "--tries", "3", "--check", "false", pause, "1d")
    process = box.start(*KEY, *options, "a", *publish("exit 28"))
    process.hear(notice)
    process.terminate()
    stopped = process.finish().expect(-signal.SIGTERM)
    assert "IN DOUBT" in stopped.json["message"]
    assert "stopped at post-a" in stopped.stderr
    assert "deal with that item" in stopped.stderr


def test_an_item_that_a_later_try_finds_counts_as_run(box):
    check = ("--check", 'grep -qx "$IDEMRUN_ITEM" "$TARGET"')
    ended = box.run(*KEY, "--tries", "2", *check, "a", *publish("exit 28")).expect(0)
    assert "(1 ran, 0 skipped)" in ended.stderr


def test_a_check_that_is_the_same_for_all_items_is_pointed_out(box):
    assert "names no item" in box.run(*KEY, "--check", "false", "a", "b", *publish()).stderr


def test_tries_repeat_what_had_no_effect_up_to_the_limit(box):
    command = ("--", "sh", "-c", 'echo "$IDEMRUN_ATTEMPT" >> "$TARGET"; exit 7')
    box.run(*KEY, "--tries", "3", "--no-effect-on", "7", "a", "b", *command).expect(7)
    assert box.lines() == ["1", "2", "3"]


def test_keep_going_passes_only_what_was_cleared(box):
    command = ("--no-effect-on", "6,7", "--", "sh", "-c", 'echo $0 >> "$TARGET"; exit $0', "{item}")
    ended = box.run(*KEY, "--keep-going", "7", "6", "0", *command).expect(7)
    assert "Failed with no effect: post-7, post-6" in ended.stderr
    box.run(*KEY, "--keep-going", "7", "28", "00", *command).expect(28)
    assert box.lines() == ["7", "6", "0", "7", "28"]


def test_delay_separates_only_items_that_run_and_a_signal_ends_it(box):
    box.run(*KEY, "b", *publish()).expect(0)
    process = box.start(*KEY, "--delay", "1d", "a", "b", "c", *publish())
    process.hear("post-b: skipped")
    process.terminate()
    assert "2 of 3 done" in process.finish().expect(-signal.SIGTERM).stderr
    assert box.lines() == ["b", "a"]
    box.run(*KEY, "--delay", "1d", "a", "c", "b", *publish()).expect(0)


def test_no_item_starts_after_a_signal_that_the_command_survived(box):
    gate = box.gate()
    wait = f"trap 'exit 0' TERM; {gate.announce}; while :; do sleep 0.01; done"
    process = box.start(*KEY, "a", "b", *publish(wait))
    gate.wait()
    process.terminate()
    process.finish().expect(-signal.SIGTERM)
    assert (box.lines(), box.record("post-a")["state"]) == (["a"], "done")


def test_no_item_starts_after_the_first_pid_was_killed(box):
    gate = box.gate()
    process = box.start(*KEY, "a", "b", *publish(gate.shell))
    gate.wait()
    process.kill()
    until(lambda: is_gone(process.pid))
    gate.open()
    gate.open()
    process.finish()
    assert (box.lines(), box.record("post-a")["state"]) == (["a"], "done")


def test_json_and_dry_run(box):
    box.run(*KEY, "a", *publish()).expect(0)
    box.crash("-k", "post-c", after_effect=False)
    line = (*KEY, "a", "b", "c", "d", *publish())
    command = shlex.join(publish()[1:-1])
    assert box.run("batch", "-n", *line[1:]).expect(122).stdout.splitlines() == [
        "post-a: would skip: already done",
        "post-b: would run",
        f"  {command} b",
        "post-c: would stop: an earlier attempt is in doubt (exit 122)",
        "post-d: would run",
        f"  {command} d",
    ]
    assert box.lines() == ["a"]
    printed = box.run("batch", "--json", *line[1:]).expect(122).stdout.splitlines()
    found = [(each["item"], each["status"]) for each in map(json.loads, printed)]
    assert found == [("a", "skipped"), ("b", "created"), ("c", "in_doubt")]


def test_the_bar_and_the_commands_output_keep_out_of_each_other(box):
    gate = box.gate()
    chatter = f'printf "half " >&2; echo "$1" >&2; {on("[30]", gate.shell)}'
    items = [f"[{number}]" for number in range(40)]
    command = ("--", "sh", "-c", chatter.replace("= [30]", '= "[30]"'), "-", "{item}")
    terminal = Terminal(box, IDEMRUN, *KEY, *items, *command, rows=10)
    terminal.expect("half [30]\r\n")
    bar = terminal.screen.display[-1]
    assert "━" in bar
    assert "30/40: 30 ran, 0 skipped" in bar
    assert "left  post-[30]" in bar
    gate.open()
    assert terminal.finish() == 0
    summary = "idemrun: batch: 40 of 40 done (40 ran, 0 skipped)"
    assert terminal.lines() == [*(f"half {item}" for item in items), summary]
    assert terminal.screen.margins in (None, (0, 9))
