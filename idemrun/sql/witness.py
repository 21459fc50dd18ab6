"""The SQL that makes, writes and reads the table of witnesses.

A run inserts its key's row inside the script's own transaction. So the row is committed if and only
if the script's work is, and the primary key lets no second run get that far. Nothing here relies on
a session outlasting its transaction, so a pooler in transaction mode does no harm.
"""

from idemrun.core import keys
from idemrun.sql.statements import SCHEMA

TABLE = f"{SCHEMA}.witness"
_EXISTS = f"EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('{SCHEMA}', 'witness'))"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"  # each statement sees what was committed before it
_SYNCHRONOUS = """IF current_setting('synchronous_commit') = 'off' THEN
    SET LOCAL synchronous_commit = on;
  END IF;"""


def _text(text: str) -> str:
    """A text as SQL that reads the same under every encoding and setting."""
    return f"convert_from(decode('{text.encode().hex()}', 'hex'), 'UTF8')"


def _lock(name: str) -> int:
    """The number of an advisory lock. A run holds its key's lock until it first commits."""
    return int(keys.digest(f"{TABLE} {name}".encode())[:15], 16)


# CREATE ... IF NOT EXISTS fails when two sessions race, so they take turns.
_MAKE_TABLE = f"""DO $$ BEGIN
  IF {_EXISTS} THEN RETURN; END IF;
  PERFORM pg_advisory_xact_lock({_lock("")});
  IF {_EXISTS} THEN RETURN; END IF;
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{SCHEMA}') THEN
    CREATE SCHEMA {SCHEMA};
  END IF;
  CREATE TABLE {TABLE} (
    key text PRIMARY KEY,
    fingerprint text NOT NULL,
    complete boolean NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(),
    applied_by text NOT NULL DEFAULT session_user,
    run text,
    backend integer
  );
END $$;
"""
MAKE_TABLE = f"{_BEGIN};\n{_MAKE_TABLE}COMMIT;\n"
_AS_CONNECTED = "SET LOCAL SESSION AUTHORIZATION DEFAULT;\nSET LOCAL role TO DEFAULT;"


def _insert(key: str, fingerprint: str, run: str) -> str:
    return f"""INSERT INTO {TABLE} (key, fingerprint, complete, run, backend)
    VALUES ({_text(key)}, {_text(fingerprint)}, false, {_text(run)}, pg_backend_pid())
    ON CONFLICT DO NOTHING;"""


def claim(key: str, fingerprint: str, run: str) -> str:
    """`run` is a random word that tells this run's row from any other's."""
    return f"""DO $$ BEGIN
  IF NOT pg_try_advisory_xact_lock({_lock(key)}) THEN
    RAISE NOTICE 'idemrun: waiting for another session that is running this key';
    PERFORM pg_advisory_xact_lock({_lock(key)});
  END IF;
  {_insert(key, fingerprint, run)}
  IF NOT FOUND THEN
    RAISE 'idemrun: another session has run this key meanwhile, so this one runs no SQL';
  END IF;
END $$;
"""


def restore(key: str, fingerprint: str, run: str) -> str:
    """Before the last transaction of a script that has committed already.

    A loop over all tables may have emptied or dropped ours since, and that cannot be undone now.
    With no row, the next run would repeat what was committed.
    """
    return f"""{_BEGIN} READ WRITE;
{_AS_CONNECTED}
{_MAKE_TABLE}DO $$ BEGIN
  {_insert(key, fingerprint, run)}
  IF FOUND THEN
    RAISE WARNING 'idemrun: the script removed its own witness, and perhaps those of other keys';
    {_SYNCHRONOUS}
  END IF;
END $$;
COMMIT;
"""


def seal(key: str, run: str, is_complete: bool) -> str:
    """Just before a COMMIT. Deferred triggers fire first, while the script's role is in force."""
    return f"""SET CONSTRAINTS ALL IMMEDIATE;
{_AS_CONNECTED}
DO $$ BEGIN
  UPDATE {TABLE} SET complete = {is_complete} WHERE key = {_text(key)} AND run = {_text(run)};
  IF NOT FOUND THEN
    RAISE 'idemrun: the script has removed its own witness';
  END IF;
  {_SYNCHRONOUS}
END $$;
"""


def mark(key: str, fingerprint: str) -> str:
    """Write a complete witness, unless there is one or a session is at work on the key."""
    return f"""{MAKE_TABLE}{_BEGIN};
DO $$ BEGIN
  IF pg_try_advisory_xact_lock({_lock(key)}) THEN
    INSERT INTO {TABLE} AS witness (key, fingerprint, complete)
      VALUES ({_text(key)}, {_text(fingerprint)}, true)
      ON CONFLICT (key) DO UPDATE SET complete = true, fingerprint = excluded.fingerprint
      WHERE NOT witness.complete;
  END IF;
  {_SYNCHRONOUS}
END $$;
COMMIT;
"""


def accept(key: str, fingerprint: str) -> str:
    return f"""DO $$ BEGIN
  UPDATE {TABLE} SET fingerprint = {_text(fingerprint)} WHERE key = {_text(key)};
  {_SYNCHRONOUS}
END $$;
"""


def removal(key: str) -> str:
    """For a person to read and run."""
    quoted = key.replace("'", "''")
    literal = "E'" + quoted.replace("\\", "\\\\") + "'" if "\\" in key else f"'{quoted}'"
    return f"DELETE FROM {TABLE} WHERE key = {literal};"


_FACTS = f"""SELECT json_build_object(
  'is_standby', pg_is_in_recovery(),
  'is_read_only', current_setting('transaction_read_only') = 'on',
  'has_standard_strings', current_setting('standard_conforming_strings') = 'on',
  'encoding', current_setting('client_encoding'),
  'has_table', tables.oid IS NOT NULL,
  'may_read', tables.oid IS NULL OR (
    has_schema_privilege(schemas.oid, 'USAGE') AND has_table_privilege(tables.oid, 'SELECT')),
  'may_write', CASE
    WHEN schemas.oid IS NULL THEN has_database_privilege(current_database(), 'CREATE')
    WHEN tables.oid IS NULL THEN
      has_schema_privilege(schemas.oid, 'CREATE') AND has_schema_privilege(schemas.oid, 'USAGE')
    ELSE has_table_privilege(tables.oid, 'INSERT') AND has_table_privilege(tables.oid, 'UPDATE')
  END) AS facts,
  tables.oid IS NOT NULL AND has_schema_privilege(schemas.oid, 'USAGE')
    AND has_table_privilege(tables.oid, 'SELECT') AS is_readable
FROM (SELECT) AS one_row
LEFT JOIN pg_namespace AS schemas ON nspname = '{SCHEMA}'
LEFT JOIN pg_class AS tables ON (relnamespace, relname) = (schemas.oid, 'witness') \\gset
"""
# Between a script's own commits no lock is held, so we look for the session that claimed the key.
# psql never pauses, so a session that has long been idle is a pooler's. Both answers stop the run.
_HAS_SESSION = """NOT complete AND EXISTS (
  SELECT FROM pg_stat_activity WHERE pid = backend AND pid <> pg_backend_pid()
    AND (backend_start > applied_at OR (state = 'idle' AND state_change < now() - interval '5s'))
    IS NOT TRUE)"""


def look(key: str | None, patience: float | None) -> str:
    """A psql script that prints JSON: facts about the database, and the row of `key` or all rows.

    With `patience`, it first waits that many seconds for a session that holds the key's lock.
    """
    is_free = "true"
    if key is not None and patience is not None:
        is_free = f"""EXISTS (SELECT FROM generate_series(0, {round(patience / 0.05)})
          WHERE CASE WHEN pg_try_advisory_xact_lock_shared({_lock(key)}) THEN true
            ELSE pg_sleep(0.05) IS NULL END)"""
    return f"""{_BEGIN};
SELECT to_json({is_free}) AS is_free \\gset
{_FACTS}\\set rows []
\\if :is_readable
SELECT coalesce(json_agg(json_build_array(
  encode(convert_to(key, 'UTF8'), 'hex'), fingerprint, complete, {_HAS_SESSION})), '[]') AS rows
FROM {TABLE} {"" if key is None else f"WHERE key = {_text(key)}"} \\gset
\\endif
COMMIT;
\\echo [ :facts , :is_free , :rows ]
"""
