import os
import subprocess
import sys

from helpers import ROOT


def test_training_and_the_saved_format_hold_on_the_torch_back_end():
    tests = [
        "tests/test_training.py",
        "tests/test_saved_model.py::test_a_model_of_format_1_still_opens_and_scores_alike",
    ]
    check = (
        "import sys, pytest; status = pytest.main(); assert 'tensorflow' not in sys.modules; sys.exit(status)"
    )
    environment = os.environ | {"KERAS_BACKEND": "torch"}
    subprocess.run([sys.executable, "-c", check, "-q", *tests], cwd=ROOT, env=environment, check=True)
