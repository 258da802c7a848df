"""Tables, tokens and vector files beside the plain kernel's, with nothing trained.

python benchmarks/preparation.py INPUT
"""

import sys
import tempfile
from pathlib import Path

from timing import HERE, cost

STAGES = """
import sys, psutil, insincere
from insincere.pipeline.stages import Stages
stages = Stages(insincere.Settings(input_dir=sys.argv[1]))
stages.split()
before = psutil.Process().memory_info().rss >> 20
stages.load_vectors()
seconds = {name: cost.seconds for name, cost in stages.meter.costs.items()}
print(seconds, f"and the vectors added {stages.meter.costs['vectors'].peak_megabytes - before:,} MB at most")
"""


def main(folder: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for name in "first run", "second run":
            spent = cost("-c", STAGES, folder, cache=Path(cache))
            print(f"{name}: {spent}; {spent.printed}", end="", flush=True)
        spent = cost(HERE / "plain.py", folder, cache, "--prepare-only")
        print(f"plain: {spent}; {spent.printed}", end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
