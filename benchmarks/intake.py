"""Time a synthetic CSV from bytes on disk to ready to fit, beside plain pandas.read_csv.

python benchmarks/intake.py

Each measurement is a process of its own, so that its peak memory is its own (Linux and macOS).
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import build_design
from penreg_core.tables.table import read_table

KINDS = ("numbers", "registry", "decimal commas", "wide")


def make_frame(kind: str, n_rows: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    width = {"wide": 20_000, "numbers": 20}.get(kind, 8)
    frame = pd.DataFrame(generator.normal(50, 10, (n_rows, width)).round(2)).add_prefix("x")
    frame = frame.rename(columns={"x0": "y"})
    if width == 8:
        frame.loc[generator.random(n_rows) < 0.1, ["x1", "x2"]] = np.nan
        frame["patient_id"] = [f"P{row:07}" for row in range(n_rows)]
        frame["age"] = generator.integers(18, 96, n_rows)
        frame["sex"] = generator.choice(["F", "M"], n_rows)
        frame["subtype"] = generator.choice(["LACI", "PACI", "POCI", "TACI"], n_rows)
        frame["admitted"] = np.datetime64("2020-01-01") + generator.integers(0, 1500, n_rows)
    return frame


def write(kind: str, megabytes: int, path: Path) -> None:
    marks = {"sep": ";", "decimal": ","} if kind == "decimal commas" else {}
    row_bytes = len(make_frame(kind, 20).to_csv(index=False, header=False)) / 20
    make_frame(kind, int(megabytes * 1e6 / row_bytes)).to_csv(path, index=False, **marks)


def measure(tool: str, kind: str, path: Path) -> None:
    started = time.perf_counter()
    if tool == "pandas":
        pd.read_csv(path, **({"sep": ";", "decimal": ","} if kind == "decimal commas" else {}))
    else:
        build_design(read_table(path.read_bytes()), ColumnChoices("y", missing="mean"))
    took = time.perf_counter() - started
    # Linux only. getrusage would report the parent's peak, if that were higher.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(took, int(peak) / 2**10)


def child(*arguments: object) -> tuple[float, ...]:
    output = subprocess.check_output([sys.executable, __file__, *map(str, arguments)])
    return tuple(map(float, output.split()))


def main() -> None:
    print(
        "| File | PenReg, s | pandas, s | Ratio | PenReg's peak memory, MB |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind in KINDS:
            for megabytes in (10, 100):
                child("write", kind, path, megabytes)
                (ours, peak), (theirs, _) = (
                    min(child(tool, kind, path) for _ in range(3)) for tool in ("penreg", "pandas")
                )
                cells = f"{ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} | {peak:,.0f}"
                print(f"| {kind}, {megabytes} MB | {cells} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", kind, path, megabytes]:
            write(kind, int(megabytes), Path(path))
        case [tool, kind, path]:
            measure(tool, kind, Path(path))
        case _:
            main()
