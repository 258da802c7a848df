"""Time one question through a loaded model, then reading and `insincere predict` as a table grows.

    python benchmarks/prediction.py MODEL TABLE 130000 1300000

The rows are drawn from TABLE, each with a made-up word so that no cache of texts can help.
"""

import argparse
import csv
import random
import tempfile
from pathlib import Path

from timing import cost, insincere

from insincere.settings import Reading
from insincere.tables.questions import read_questions

READ = """
import sys, pathlib
from insincere.settings import Reading
from insincere.tables.questions import read_questions
read_questions(pathlib.Path(sys.argv[1]), Reading(), labelled=True)
"""
ONE_BY_ONE = """
import sys, time, numpy, pandas, insincere
model, seconds = insincere.load(sys.argv[1]), []
for text in pandas.read_csv(sys.argv[2]).question_text:
    started = time.perf_counter()
    model.predict_proba([text])
    seconds.append(time.perf_counter() - started)
print("median {:.1f} ms, nine in ten within {:.1f} ms".format(*1000 * numpy.quantile(seconds, [0.5, 0.9])))
"""


def write_table(path: Path, texts: list[str], rows: int) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["qid", "question_text", "target"])
        writer.writerows(
            (f"{row:020x}", f"w{rng.getrandbits(19):x} {rng.choice(texts)}", row % 2) for row in range(rows)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    texts = read_questions(arguments.table, Reading(), labelled=False).texts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, texts, 300)
        print("one question:", cost("-c", ONE_BY_ONE, arguments.model, path).printed, end="")
        for rows in arguments.sizes:
            write_table(path, texts, rows)
            reading = cost("-c", READ, path)
            predicting = insincere("predict", arguments.model, path)
            pace = f"{rows / predicting.seconds:,.0f} rows a second"
            print(f"{rows:,} rows: reading {reading}; predict {predicting}, {pace}", flush=True)


if __name__ == "__main__":
    main()
