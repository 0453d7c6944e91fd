"""Finished replicates on disk, so that an interrupted study resumes. They are all synthetic."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from penreg_core.simulation.tally import Trial

Task = tuple[int, int]  # the scenario's position, and the replicate's number


class Journal:
    """A string in place of a trial says why the replicate could not be fitted."""

    def __init__(self, path: Path | str, experiment: Any) -> None:
        # A longer run of the same study begins with the same replicates.
        identity = (replace(experiment, replicates=2), version("penreg"), np.__version__)
        self._study = hashlib.sha256(repr(identity).encode()).hexdigest()
        self._store = sqlite3.connect(path, timeout=60, isolation_level=None)
        self._store.executescript(
            "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS trials"
            " (study, cell, replicate, trial, PRIMARY KEY (study, cell, replicate));"
        )

    def __iter__(self) -> Iterator[Task]:
        query = "SELECT cell, replicate FROM trials WHERE study = ?"
        return iter(self._store.execute(query, [self._study]).fetchall())

    def get(self, task: Task) -> Trial | str | None:
        query = "SELECT trial FROM trials WHERE (study, cell, replicate) = (?, ?, ?)"
        row = self._store.execute(query, [self._study, *task]).fetchone()
        stored = row and json.loads(row[0])
        return Trial(*map(np.array, stored)) if isinstance(stored, list) else stored

    def add(self, task: Task, trial: Trial | str) -> None:
        row = [self._study, *task, json.dumps(trial, default=np.ndarray.tolist)]
        self._store.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?)", row)

    def discard(self) -> None:
        self._store.execute("DELETE FROM trials WHERE study = ?", [self._study])

    def close(self) -> None:
        self._store.close()
