"""What is particular to S3: servers that ignore conditions, credentials, buckets and botocore."""

import os
import re
import sys
from contextlib import closing

import pytest

from idemrun.ledger.s3 import open_s3
from idemrun.ledger.shared.backend import Blob, Fault

from support.ledgers import SUFFIX, on
from support.proxy import Reply, on_writes


def error(status, code, message="As you asked."):
    return Reply(
        status, (), f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
    )


@on("garage")
def test_a_server_that_ignores_conditions_is_refused(box, ledger):
    for command in (["-k", "k", *box.effect()], ["doctor"], ["resolve", "k", "--done", "--force"]):
        assert "ignores conditional writes" in box.run(*command).expect(125).stderr
    assert (box.effects(), ledger.files()) == (0, {})


@on("moto")  # which checks no signature, so that a header can be taken out
@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_so_is_one_that_ignores_either_condition(box, ledger, header):
    def ignoring(request, store):
        del request.headers[header]
        return store(request)

    box.run("-k", "earlier", *box.effect()).expect(0)
    ledger.proxy.rule = ignoring
    assert f"({header})" in box.run("-k", "k", *box.effect()).expect(125).stderr
    assert box.effects() == 1


@on("s3")
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "hush-hush"}, "SignatureDoesNotMatch"),
        ({"AWS_ACCESS_KEY_ID": "hush-hush"}, "InvalidAccessKeyId"),
        ({"AWS_SESSION_TOKEN": "hush-hush\nhush-again"}, "cannot read"),
        ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "no AWS credentials"),
        ({"AWS_SECRET_ACCESS_KEY": None}, "AWS_SECRET_ACCESS_KEY"),
        ({"AWS_PROFILE": "typo"}, "typo"),
        ({"AWS_ENDPOINT_URL": "not a URL"}, "Invalid endpoint"),
        ({"IDEMRUN_LEDGER": "s3://no-such-bucket/x"}, "NoSuchBucket"),
        ({"IDEMRUN_LEDGER": "s3://me:hush-hush@bucket/x"}, "s3://BUCKET/PREFIX"),
        ({"IDEMRUN_LEDGER": "s3://"}, "s3://BUCKET/PREFIX"),
        ({"IDEMRUN_LEDGER": "s3://bucket/a/../b"}, "no . or .."),
    ],
)
def test_a_wrong_setting_is_named_and_is_never_no_record(box, ledger, variables, cause):
    refused = box.run("-k", "k", "--json", *box.effect(), env=variables).expect(125)
    assert cause in refused.stderr
    for secret in ("hush", *ledger.secrets):
        assert secret not in refused.stderr + refused.stdout
    assert box.effects() == 0


@on("moto", "s3")
def test_only_no_such_key_is_no_record(box, ledger):
    replies = {
        "s3:ListBucket": error(403, "AccessDenied", f"Not for {ledger.secrets[0]}"),
        "(404)": Reply(404, (), b"<html><body>Not Found</body></html>"),
        "no ETag": Reply(200, (), b"remoteId: 1\n"),
        "cannot read": Reply(200, (("ETag", '"1"'), ("Content-Length", 99)), b"remoteId: 1\n"),
    }
    for cause, reply in replies.items():
        ledger.proxy.rule = lambda *_, reply=reply: reply
        refused = box.run("show", "k").expect(125)
        assert cause in refused.stderr
        assert ledger.secrets[0] not in refused.stderr


@on("moto", "s3")
def test_a_page_that_is_no_listing_is_not_an_empty_ledger(box, ledger):
    ledger.proxy.rule = lambda *_: Reply(200, (), b"<html><body>Sign in</body></html>")
    box.run("status").expect(125)


@on("moto", "s3")
def test_a_409_is_tried_again(box, ledger):
    ledger.proxy.rule = on_writes(lambda *_: error(409, "ConditionalRequestConflict"))
    box.run("-k", "k", *box.effect()).expect(0)
    assert (box.effects(), ledger.record("k")["state"]) == (1, "done")


@on("moto", "s3")
def test_every_write_is_conditional_and_a_pruned_record_costs_status_nothing(box, ledger):
    box.run("-k", "k", *box.effect()).expect(0)
    box.run("prune", "--older-than", "0", "--apply").expect(0)
    changes = [request for request in ledger.proxy.log if request.method != "GET"]
    assert all(each.headers["If-Match"] or each.headers["If-None-Match"] for each in changes)
    assert b"removed by idemrun" in ledger.files()[f"k{SUFFIX}"]
    ledger.proxy.log.clear()
    assert "no records" in box.run("status").expect(0).stdout
    assert len(ledger.proxy.log) == 1


@on("moto", "s3")
def test_prefixes_are_separate_ledgers(box, ledger):
    for prefix in ("", "/ci", "/ci/", "//ci", "/ci/a b+é"):
        place = ("--ledger", f"s3://{ledger.bucket}{prefix}")
        box.run("-k", "k", *place, *box.effect()).expect(0)
    assert box.effects() == 3
    for prefix in ("", "/ci/a b+é"):
        status = box.run("status", "--json", "--ledger", f"s3://{ledger.bucket}{prefix}")
        assert status.expect(0).json["totals"]["done"] == 1


def test_over_https_a_write_is_plain_and_has_only_the_checksum_that_every_server_takes(monkeypatch):
    settings = {
        "AWS_ENDPOINT_URL": "https://127.0.0.1:1",
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
    }
    monkeypatch.setattr(os, "environ", settings)
    sent = []

    def instead_of_sending(request, **_):
        sent.append({name.lower() for name in request.headers})
        raise OSError

    with closing(open_s3.backend("s3://bucket/x")) as backend:
        backend._client.meta.events.register("before-send", instead_of_sending)
        for request in (lambda: backend.put({"k": Blob(None, b"x")}), lambda: backend.get(["k"])):
            with pytest.raises(Fault):
                request()
    assert "content-md5" in sent[0]
    assert not [name for name in sent[0] | sent[1] if re.search("checksum|trailer|encoding", name)]


@on("moto", "s3")
def test_a_profile_from_aws_login_gets_as_far_as_its_token(box, ledger):
    (box.home / ".aws").mkdir()
    (box.home / ".aws/config").write_text("[default]\nlogin_session = arn:aws:iam::1:user/x\n")
    no_keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
    assert "aws login" in box.run("status", env=no_keys).expect(125).stderr


def test_without_botocore_the_extra_is_named(box):
    hidden = "import sys; sys.modules['botocore'] = None; import idemrun.__main__ as m; m.main()"
    line = ("-k", "k", "--ledger", "s3://bucket/x", *box.effect())
    assert "idemrun[s3]" in box.call(sys.executable, "-c", hidden, *line).expect(125).stderr
    assert box.effects() == 0
