"""Results do not depend on the workers, on losing one, or on an interruption."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from support import problem

from penreg_core import Huber, InputError, Lasso, PenRegError, parallel
from penreg_core.cli import main
from penreg_core.common import last_of
from penreg_core.problems.dataset import make_dataset
from penreg_core.resampling.bootstrap import bootstrap
from penreg_core.resampling.comparison import compare
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.procedure import Procedure
from penreg_core.saved.study_file import STUDY_FILE
from penreg_core.simulation.journal import Journal
from penreg_core.simulation.replicates import run
from penreg_core.simulation.scenario import Scenario
from penreg_core.simulation.study import Study

STUDY = Study(Scenario(40, 8), (Huber(), Lasso()), replicates=24)


@pytest.fixture(autouse=True)
def eager(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "COLD_START", 0)
    monkeypatch.setattr(parallel, "WARM_START", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    parallel.use_workers(2)
    yield
    parallel.use_workers()


def everything():
    data = make_dataset(*problem(0))
    procedures = {each.name: Procedure(each, plan=FoldPlan(3)) for each in STUDY.penalties}
    (tally,) = last_of(run(STUDY)).tallies
    resampled = last_of(bootstrap(data, list(procedures.values()), 8))
    compared = compare(data, procedures, "lasso", FoldPlan(6))
    parts = (tally.measures, tally.total_gaps, resampled.coef, compared.fold_errors["lasso"])
    return np.concatenate([part.ravel() for part in parts])


def test_processes_and_threads_equal_the_serial_run(monkeypatch):
    assert set(parallel.parallel_map(lambda _: os.getpid(), range(20))) > {os.getpid()}
    in_processes = everything()
    monkeypatch.setattr(parallel, "_SHARED_CELLS", 1)
    in_threads = everything()
    parallel.use_workers(1)
    assert np.array_equal(everything(), in_processes) and np.array_equal(in_threads, in_processes)


def test_one_users_error_or_cancelling_does_not_stop_anothers_work():
    def slow(item):
        time.sleep(0.02)
        if item == -4:
            raise InputError("one user's fault")
        return item

    found = []
    other = threading.Thread(target=lambda: found.extend(parallel.parallel_map(slow, range(80))))
    other.start()
    with pytest.raises(InputError, match="one user's"):
        list(parallel.parallel_map(slow, range(-9, 50)))
    with closing(parallel.parallel_map(slow, range(50))) as abandoned:
        assert [next(abandoned) for _ in range(5)] == list(range(5))
    other.join()
    assert found == list(range(80))


def test_a_dask_cluster_that_loses_a_worker_equals_the_serial_run():
    study = replace(STUDY, replicates=300)
    parallel.use_workers(1)
    (serial,) = last_of(run(study)).tallies
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster:
        victim, killed_at = cluster.workers[0].pid, None
        parallel.use_workers(scheduler=cluster.scheduler_address)
        for results in run(study):
            if killed_at is None and results.fraction > 0.1:
                os.kill(victim, signal.SIGKILL)
                killed_at = results.fraction
        cluster.wait_for_workers(2)  # with one, joblib would do the work here
        assert os.getpid() not in set(parallel.parallel_map(lambda _: os.getpid(), range(4)))
        parallel.use_workers()
    assert killed_at < 0.9
    assert np.array_equal(results.tallies[0].measures, serial.measures)
    assert np.array_equal(results.tallies[0].total_gaps, serial.total_gaps)


def test_finished_replicates_are_not_redone(tmp_path, monkeypatch):
    parallel.use_workers(1)
    (whole,) = last_of(run(STUDY)).tallies
    with closing(Journal(tmp_path / "journal", STUDY)) as journal:
        last_of(run(replace(STUDY, replicates=10), journal))
        trial, done = Study.trial, []
        monkeypatch.setattr(Study, "trial", lambda *given: done.append(given[2]) or trial(*given))
        (resumed,) = last_of(run(STUDY, journal)).tallies
    assert done == list(range(10, 24)) and np.array_equal(resumed.measures, whole.measures)
    with closing(Journal(tmp_path / "journal", replace(STUDY, folds=4))) as other:
        assert list(other) == []


def test_a_killed_command_resumes(tmp_path, capsys):
    settings = tmp_path / "study.json"
    settings.write_bytes(STUDY_FILE.write(replace(STUDY, replicates=250)))
    command = ["simulate", str(settings), "--json", "--workers", "1"]
    process, finished = subprocess.Popen([sys.executable, "-m", "penreg_core", *command]), 0
    while finished < 20 and process.poll() is None:
        time.sleep(0.02)
        with suppress(sqlite3.Error):
            address = f"file:{tmp_path / 'penreg' / 'studies.sqlite'}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as store:
                (finished,) = store.execute("SELECT count(*) FROM trials").fetchone()
    process.kill()
    process.wait()

    assert main(command) == 0
    resumed, notes = capsys.readouterr()
    assert main(command) == 0
    fresh, fresh_notes = capsys.readouterr()
    assert "Resuming" in notes and "Resuming" not in fresh_notes
    assert json.loads(resumed) == json.loads(fresh)


def test_a_killed_worker_loses_nothing_unless_it_keeps_happening(tmp_path):
    parent = os.getpid()

    def fragile(item, always=False):
        time.sleep(0.01)
        mark = tmp_path / str(item)
        if item in (12, 30) and os.getpid() != parent and (always or not mark.exists()):
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return item**2

    assert list(parallel.parallel_map(fragile, range(40))) == [item**2 for item in range(40)]
    assert len(list(tmp_path.glob("[0-9]*"))) == 2
    with pytest.raises(PenRegError, match="keep being stopped"):
        list(parallel.parallel_map(lambda item: fragile(item, True), range(40)))
