"""Validating a lasso through the command line, beside the same loop on glmnet. One core each.

Ours is the whole command: starting, reading the file, every measure, and writing the report.
glmnet's is only its fits, timed on some of the resamples and scaled up.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from solvers import make_job, problems, run_outside

REPLICATES, PEER_REPLICATES = 200, 10
_OUTCOME = {
    "binomial": (["event"], ["--outcome", "event"]),
    "cox": (["time", "event"], ["--outcome", "time", "--status", "event"]),
}


def time_command(frame: pd.DataFrame, outcome: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(file := Path(folder, "synthetic.csv"), index=False)
        command = [sys.executable, "-m", "penreg_core", "report", str(file), *outcome, "--accept"]
        command += ["--penalty", "lasso", "--no-comparison", "--replicates", str(REPLICATES)]
        command += ["--workers", "1", "--output", str(file.with_suffix(".html"))]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def main(args: argparse.Namespace) -> None:
    print("| Validation | PenReg, s | glmnet, s | Ratio |\n|---|---|---|---|")
    args = argparse.Namespace(**vars(args) | {"size": args.size or ["small", "medium"]})
    for family, (names, options) in _OUTCOME.items():
        for _, name, X, y in problems(args, family):
            frame = pd.DataFrame(X).add_prefix("x")
            frame[names] = y.reshape(len(y), -1)
            ours, theirs = time_command(frame, options), np.nan
            if args.glmnet:
                job, given = make_job(X, y, 1.0, args.seed, family), (family, PEER_REPLICATES)
                each, _ = run_outside(job, args.glmnet, "glmnet_validation.R", *given, limit=None)
                theirs = each * REPLICATES
            cells = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}×"
            print(f"| {family}, {name} | {cells} |", flush=True)
