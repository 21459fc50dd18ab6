"""How long it takes to validate a file of rows, and in how much memory.

    .venv-3.11/bin/python tests/bench/rows.py [COUNT...]

The last row of each file has the key of the first, so all of it is checked and nothing runs.
It fails if 100,000 rows take over 5 s or 150 MiB, or ten times as many over twelve times that.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IDEMRUN = str(Path(sys.executable).with_name("idemrun"))
COLUMNS = "email,name,amount,currency,iban,street,city,postcode,country,reference"
COMMAND = ("pay", "{email}", "{amount}", '--to={"name": {name:json}}', "?ref={reference:url}")
HTTP = ("--http", "--", "curl", "http://127.0.0.1/pay/{email:url}", "--json", "[{amount:json}]")


def cells(number, email):
    return (
        *(f"person{email}@example.org", f"Zoë Name{number}", f"{number % 997}.50", "EUR"),
        *(f"DE89{number:018}", f"{number % 200} Long Street", "Springfield", "01234", "DE"),
        f"INV-{number}",
    )


def write(path, count):
    with open(path, "w", encoding="utf-8") as file:
        if path.suffix == ".csv":
            print(COLUMNS, file=file)
        for number in range(count):
            row = cells(number, number % (count - 1))
            fields = dict(zip(COLUMNS.split(","), row, strict=True))
            print(",".join(row) if path.suffix == ".csv" else json.dumps(fields), file=file)


def refuse(path, cause, *how):
    """Seconds, CPU seconds and MiB until the batch is refused for `cause`."""
    env = {"HOME": str(path.parent), "IDEMRUN_LEDGER": str(path.parent / "ledger")}
    line = [IDEMRUN, "batch", "--rows", path, "--key", "dec-{email}", *(how or ("--", *COMMAND))]
    started = time.perf_counter()
    with subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read()
        usage = os.wait4(process.pid, 0)[2]
    if cause not in said:
        sys.exit(f"not refused for {cause!r}:\n{said}")
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def show(title, path, found):
    size = path.stat().st_size >> 20
    print(f"{title:32}{size:5} MiB file{found[0]:7.2f} s ({found[1]:5.2f} s CPU){found[2]:6} MiB")
    return found


def main(counts):
    found = {}
    with tempfile.TemporaryDirectory() as directory:
        for count, suffix in (*((count, "csv") for count in counts), (min(counts), "jsonl")):
            write(path := Path(directory, f"rows.{suffix}"), count)
            result = show(f"{count:,} rows, {suffix}", path, refuse(path, "a different row"))
            found[count, suffix] = result
            if (count, suffix) == (min(counts), "csv"):
                show("The same, with --http", path, refuse(path, "a different row", *HTTP))
        path = Path(directory, "past.csv")
        path.write_text(f"{COLUMNS}\n" + "a,b,c,d,e,f,g,h,i,j\n" * 1_100_000)
        show("Past the limit on lines", path, refuse(path, "limit of 1100000 lines"))
        os.truncate(path, 1 << 30)
        show("Past the limit on size", path, refuse(path, "limit of 256 MiB"))
    if small := found.get((100_000, "csv")):
        large = found.get((1_000_000, "csv"), small)
        if small[0] > 5 or small[2] > 150 or large[0] > 12 * small[0] or large[2] > 12 * small[2]:
            sys.exit("a target was missed")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100_000, 1_000_000])
