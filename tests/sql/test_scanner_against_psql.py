"""The scanner's reading of generated scripts, against that of the real psql and server."""

import re
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from idemrun.sql.scanner import Scanner
from idemrun.sql.statements import Role, Statement
from idemrun.sql.tokens import Unsafe, all_tokens

pytestmark = pytest.mark.thorough

VARIABLES = {"q": "value", "n": "name", "v": "1 + :w", "w": "2", "d": "-", "e": "E", "s": "';'"}
# Whatever can open, close or hide something, and words that psql looks out for.
SCRAPS = [
    *[";", ";", ";", "\n", "\n", " ", " ", "\r", "\r\n", "\t", "(", ")", "é", "x", "1", "1.", "_"],
    *["'", "''", '"', "\\'", "E'", "e", "U&'", "b'", "n'", "\\\\", "'a;'", '"a;"', "E'\\';'"],
    *["$", "$$", "$a$", "$b$", "a$", "$1", "$$;$$", "--", "-", "/*", "*/", "/", "*", "/*;*/"],
    *[":", "::", ":v", ":d", ":e", ":s", ":unset", ":'q'", ':"n"', "\\;", "\\:"],
    *[" select ", " begin ", " atomic ", " case ", " end ", ";create function f() "],
    *[";create or replace procedure p() begin atomic ", ";\n\\echo a;'b;'\n", " \\g\n"],
    *[";\ncopy effects from stdin;\n", ";\n\\copy effects from stdin csv\n", "\n\\.\n", "\\."],
]
CLOSERS = ["", "'", '"', "$$", "$a$", "$b$", "*/", "*/*/"]
# Valid statements, each with a place in which a word means nothing.
HIDING = [
    "select '{}';",
    "select E'\\'{}';",
    "select '\\', '{}';",
    "select 'a'\n'{}';",
    "select $a$ $$ {} $a$;",
    'select 1 as a$$, 2 as "{}", 3 as b$$;',
    "/* /* ' */ {} */",
    "select 1 -- ' {}\n;",
    "\ncopy effects from stdin;\n'\n{}\n\\.\n",
    "\n\\copy effects from stdin\r\n/*\r\n{}\r\n\\.\r\n",
    "\n\\set h '{}'\nselect :'h';",
    "\n\\echo said {}\n",
    "create or replace function f() returns text begin atomic select '{}'; end;",
]
# Places in which it does mean something.
SHOWING = ["{}", "select 1 \\{}", "select 1 -- '\r{}", "\n\\set h '{}'\nselect 1 :h;"]
WORDS = ["; rollback;", "; ABORT ;", "; commit;", "; end;", "; select 1;"]
examples = settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def scanned(text):
    """The scanner, and the statements that it finds, or None if it refuses the text."""
    scanner = Scanner()
    for name, value in VARIABLES.items():
        scanner.session.variables.set(name, value)
    try:
        return scanner, [each for each in scanner.file(text) if isinstance(each, Statement)]
    except Unsafe:
        return scanner, None


def psql(db, text, *options):
    db.write(text.encode("latin-1"))
    values = [f"-v{name}={value}" for name, value in VARIABLES.items()]
    command = [db.server.programs / "psql", "-X", db.url_for("admin"), "-f", "a.sql", *values]
    return subprocess.run([*command, *options], cwd=db.box.work, env={}, capture_output=True)


def squeezed(query):
    """Without what psql may drop: gaps, comments and empty lines."""
    return "".join(token.text for token in all_tokens(query, by_psql=False)).strip(";")


def test_psql_sends_the_queries_that_the_scanner_finds(db):
    compared = []

    @examples
    @given(st.lists(st.sampled_from(SCRAPS), min_size=3, max_size=25))
    def compare(scraps):
        start = "".join(scraps).encode().decode("latin-1")
        for text in (f"{start}{closer};select 0" for closer in CLOSERS):
            scanner, found = scanned(text)
            if found is not None:
                break
        else:
            return
        (log := db.box.work / "log").write_text("")
        psql(db, text, "-L", "log", "-v", "ON_ERROR_ROLLBACK=on")
        logged = log.read_bytes().decode("latin-1")
        sent = re.findall(r"(?s)\*+ QUERY \*+/?\n(.*?)\n/?\*{20,}/?\n", logged)
        expected = []
        for each in found:
            query = text[each.start : each.end].removesuffix("\\g")
            query = query.partition(";")[0] if each.role is Role.COPY_IN else query
            filled, at = "", 0
            for token in all_tokens(query, by_psql=True):
                filled += query[at : token.start] + scanner.session.variables.sent_for(token)
                at = token.end
            expected.append(squeezed(filled))
        sent = [squeezed(query) for query in sent if not query.startswith("COPY  effects")]
        assert list(filter(None, sent)) == expected
        compared.append(len(expected))

    compare()
    assert sum(count > 1 for count in compared) > examples.max_examples / 5


def test_the_server_ends_a_transaction_only_where_the_scanner_says(db):
    accepted = []
    line = st.builds(str.format, st.sampled_from(HIDING * 3 + SHOWING), st.sampled_from(WORDS))

    @examples
    @given(st.lists(line, min_size=1, max_size=8), st.sampled_from(["", " ", "\n", "\r\n"]))
    def compare(lines, gap):
        text = gap.join(lines)
        ran = psql(db, text, "-v", "ON_ERROR_STOP=1")
        assert ran.returncode == 0, ran.stderr
        tags = ran.stdout.decode().split("\n")
        if (found := scanned(text)[1]) is None:
            assert "ROLLBACK" in tags or "COMMIT" in tags, "refused for no reason"
        else:
            assert "ROLLBACK" not in tags
            assert tags.count("COMMIT") == sum(each.role is Role.COMMIT for each in found)
        accepted.append(found is not None)

    compare()
    assert 0.1 < sum(accepted) / len(accepted) < 0.95
