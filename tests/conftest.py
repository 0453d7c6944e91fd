import json
import os

# Test processes run side by side, so one BLAS thread each is fastest.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def ridge(capsys):
    """`penreg fit` with ridge at λ = 0.05: the result, or the message with which it stopped."""
    from penreg_core.cli import main

    def run(file, outcome, *options, stops=False):
        fixed = ["--penalty=ridge", "--lambda=0.05", "--folds=3", "--json"]
        status = main(["fit", str(file), "--outcome", outcome, *fixed, *map(str, options)])
        out, err = capsys.readouterr()
        assert status == (2 if stops else 0), err
        return err if stops else json.loads(out)

    return run
