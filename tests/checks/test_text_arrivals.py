"""Checks that a near miss cannot fool, and that notice a rewritten post, with real processes."""

import re

import pytest

from idemrun.checks.text import arrived, compare

from support.sandbox import quote

POST = "Library signed 500 members, see https://example.org/library/news/2026?from=feed"
SHORTENED = "Library signed 500 members, see https://t.example/Ab12"
LISTING = 'cat "$TARGET"'


def post(box, lands, status=0, *options, check=LISTING, text=POST, env=None):
    effect = f'echo {quote(lands)} >> "$TARGET"' if lands else ":"
    looking = ("--check", check, "--contains", text, "--settle", "0", *options)
    return box.run("--key", "k", *looking, "--", "sh", "-c", f"{effect}; exit {status}", env=env)


def test_a_batch_sends_to_an_address_that_ends_another(box):
    addresses = ["mary.ann@example.org", "ann@example.org", "jo+news@x.test", "news@x.test"]
    (box.work / "list").write_text("\n".join(addresses))
    check = ("--check", LISTING, "--contains", "{item}")
    send = ("--", "sh", "-c", 'echo "$IDEMRUN_ITEM" >> "$TARGET"')
    for key in "first-{item}", "again-{item}":
        box.run("batch", "--from", "list", "--key", key, *check, *send).expect(0)
        assert box.lines() == addresses


def test_a_file_named_for_an_address_is_not_made_again(box):
    box.target.write_text("ann@example.org.eml\n")
    assert "ann@example.org.eml" in post(box, "x", text="ann@example.org").expect(121).stderr
    assert box.effects() == 1


def test_a_release_candidate_is_not_the_release(box):
    box.target.write_text("v0.11.0-rc1\n")
    said = post(box, "v0.11.0", text="v0.11.0").expect(121).stderr
    assert "v0.11.0-rc1" in said and "--exact" in said
    assert box.effects() == 1
    post(box, "v0.11.0", 28, "--exact", text="v0.11.0")
    post(box, "v0.11.0", 0, "--exact", text="v0.11.0").expect(0)
    assert box.lines() == ["v0.11.0-rc1", "v0.11.0"]


def test_a_copy_inside_a_name_is_there_with_a_warning(box):
    box.target.write_text("Invoice-12.pdf\n")
    said = post(box, "x", text="invoice-12").expect(0).stderr
    assert re.search(r"warning: .*Invoice-12\.pdf.*--exact", said)
    assert box.effects() == 1
    assert "Invoice-12.pdf" in box.run("contains", "invoice-12", input="Invoice-12.pdf").stderr
    box.run("contains", "--exact", "invoice-12", input="Invoice-12.pdf").expect(1)


def test_exact_needs_a_text(box):
    assert (
        "--contains" in box.run("-k", "k", *box.CHECK, "--exact", *box.effect()).expect(125).stderr
    )
    assert box.effects() == 0


@pytest.mark.parametrize("options", [(), ("--exact",)])
def test_a_rewritten_post_is_not_sent_again(box, options):
    post(box, SHORTENED, 28, *options)
    for _ in range(2):
        assert "something like it" in post(box, SHORTENED, 0, *options).expect(122).stderr
    asked = box.run("resolve", "k", "--check", LISTING, "--contains", POST, *options)
    assert "something like it" in asked.expect(122).stderr
    assert box.effects() == 1


def test_a_post_that_did_not_land_is_sent_after_an_unrelated_one(box):
    post(box, None, 28)
    box.target.write_text("The roof is mended, see https://t.example/Zz9\n")
    assert "warning" not in post(box, SHORTENED).expect(0).stderr
    assert box.effects() == 2


def test_counts_outlive_a_crash(box):
    gate = box.gate()
    looking = ("-k", "k", "--check", LISTING, "--contains", POST, "--settle", "0")
    running = box.start(*looking, "--", "sh", "-c", f'echo {SHORTENED} >> "$TARGET"; {gate.shell}')
    gate.wait()
    running.crash()
    post(box, SHORTENED).expect(122)
    assert box.effects() == 1


@pytest.mark.parametrize(("item", "status", "effects"), [("a", 122, 1), ("b", 0, 2)])
def test_counts_belong_to_the_item_that_the_check_reads(box, item, status, effects):
    check = 'cat "$TARGET" # $IDEMRUN_ITEM'
    post(box, SHORTENED, 28, check=check, env={"IDEMRUN_ITEM": "a", "TOKEN": "old"})
    post(box, SHORTENED, check=check, env={"IDEMRUN_ITEM": item, "TOKEN": "new"}).expect(status)
    assert box.effects() == effects


def test_an_operator_s_word_ends_the_doubt(box):
    post(box, None, 28)
    box.target.write_text("Library signed 400 members, see you\n")
    post(box, SHORTENED).expect(122)
    box.run("resolve", "k", "--not-done").expect(0)
    post(box, SHORTENED).expect(0)
    assert box.effects() == 2


@pytest.mark.parametrize("other", [{"check": "cat -- $TARGET"}, {"text": POST.replace("5", "6")}])
def test_counts_serve_only_the_same_text_and_check(box, other):
    post(box, SHORTENED, 28)
    assert "a person must look" in post(box, "another").expect(122).stderr
    assert "counts could not be used" in post(box, "another", **other).expect(0).stderr
    assert box.effects() == 2


def test_the_ledger_holds_a_bounded_number_of_counts_and_no_words(box):
    post(box, None, 28, text=" ".join(f"secret{n}" for n in range(3000)))
    stored = "".join(path.read_text() for path in box.ledger.rglob("*.yaml"))
    assert "wordCounts" in stored and "secret" not in stored and len(stored) < 1500


@pytest.mark.parametrize(("sent", "status", "effects"), [("false", 0, 1003), ("true", 122, 1002)])
def test_a_listing_from_one_template_stops_a_batch_only_for_an_arrival(box, sent, status, effects):
    template = "Invoice {} is ready for you at https://example.org/i"
    box.target.write_text("".join(template.format(n) + "\n" for n in range(1000)))
    (box.work / "list").write_text("1000\n1001\n1002\n")
    send = f"""
        send() {{ echo "Invoice $IDEMRUN_ITEM is ready for you at t.example/x" >> "$TARGET"; }}
        if [ $IDEMRUN_ITEM.$IDEMRUN_ATTEMPT = 1001.1 ]; then {sent} && send; exit 28; fi; send"""
    check = ("--check", f"{LISTING} # $IDEMRUN_ITEM", "--contains", template.format("{item}"))
    batch = ("batch", "--from", "list", "--key", "i-{item}", *check, "--settle", "0")
    box.run(*batch, "--", "sh", "-c", send)
    box.run(*batch, "--", "sh", "-c", send).expect(status)
    assert box.effects() == effects


def has_arrived(text, before, after):
    then, now = compare(text, before).counts, compare(text, after).counts
    assert then and now, "the comparison must call both absent"
    return arrived(text, then, now)


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        (POST, SHORTENED),
        ("Out: https://example.org/blog/2026/the-long-story-of-it", "Out: https://t.example/x"),
        ("Welcome @kim@far.example to the team", "Welcome @kim to the team"),
        ("Backup of orders finished", "| 7 | Backup of or- | open |\n|  | ders finished |  |"),
        ("Backup of orders finished, and so did every other job", "7  Backup of orders fi…  open"),
        ("Grüße für Zoë", "Grusse fur Zoe"),
        ("May menu is up", "May%20menu%20is%20up"),
        ("新版本已经发布，请下载", "新版本已經發佈，請下載"),
    ],
)
def test_a_rewriting_is_noticed(text, rewritten):
    older = "The roof is mended\n"
    assert has_arrived(text, older, older + rewritten)
    assert not has_arrived(text, older, older)
    assert not has_arrived(text, older + rewritten, older + rewritten)
    assert not has_arrived(text, older, older + "Lunch is at noon for the team")


def test_a_listing_of_the_latest_posts_still_shows_an_arrival():
    def latest(last):
        return "".join(f"Invoice {n} is ready at t.example/x\n" for n in range(last - 20, last))

    assert has_arrived("Invoice 500 is ready at https://example.org/i", latest(500), latest(501))


@pytest.mark.parametrize("build", [7, 42, 1042])
@pytest.mark.parametrize("who", ["@ann", "@marianne", "@ann @bob @carol", "Marianne"])
def test_a_word_that_is_always_rewritten_does_not_hide_the_one_that_arrives(build, who):
    template = "Nightly deployment of build {} finished, cc {}\n"

    def latest(last):
        return "".join(template.format(n, "<@U01>") for n in range(last - 5, last))

    text = template.format(build, who)
    assert has_arrived(text, latest(build), latest(build + 1))
    assert not has_arrived(text, latest(build - 1), latest(build))


def test_counts_do_not_depend_on_where_windows_fall():
    listing = "Library signed the hall, members said.\n" * 12_000
    assert compare(POST, listing).counts == compare(POST, "x " * 3000 + listing).counts
