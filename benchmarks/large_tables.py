"""Time reading and `insincere predict` as a table grows, each in a new process.

    python benchmarks/large_tables.py MODEL TABLE 130000 1300000 13000000

The rows are drawn from TABLE, each with a made-up word so that no cache of texts can help.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from insincere.settings import Reading
from insincere.tables.questions import read_questions

READ = """
import sys, pathlib
from insincere.settings import Reading
from insincere.tables.questions import read_questions
read_questions(pathlib.Path(sys.argv[1]), Reading(), labelled=True)
"""


def write_table(path: Path, texts: list[str], rows: int) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["qid", "question_text", "target"])
        writer.writerows(
            (f"{row:020x}", f"w{rng.getrandbits(19):x} {rng.choice(texts)}", row % 2) for row in range(rows)
        )


def cost(*arguments: str | Path) -> str:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    return f"{time.monotonic() - started:.1f} s, {usage.ru_maxrss >> 10:,} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    texts = read_questions(arguments.table, Reading(), labelled=False).texts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in arguments.sizes:
            write_table(path, texts, rows)
            reading = cost("-c", READ, path)
            predicting = cost("-m", "insincere", "predict", arguments.model, path)
            print(f"{rows:,} rows: reading {reading}; predict {predicting}", flush=True)


if __name__ == "__main__":
    main()
