"""A real Dask scheduler and two workers, on loopback."""

import json
import socket
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import emotk
from emotk.compute import progress
from emotk.compute.shards import map_shards
from emotk.data import recordings
from emotk.features import table
from tests.encoders import write_whisper

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(program, *options):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [
            sys.executable,
            "-m",
            "dask",
            program,
            *local,
            "--scheduler-file",
            "scheduler.json",
            *options,
        ]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1")
        with distributed.Client(
            scheduler_file=folder / "scheduler.json", set_as_default=False, timeout=60
        ) as client:
            client.wait_for_workers(2, 60)
        yield json.loads((folder / "scheduler.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def contents(path):
    if path.suffix == ".csv":
        return path.read_text()
    with h5py.File(path) as file:
        names = []
        file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
        return {name: file[name][()].tolist() for name in names}


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        ("emo-featx $TOY/all.csv", "h5"),
        ("cat $TOY/all.h5 | emo-herest $TOY/hmm.h5 - --mixtures 4 --passes 1", "h5"),
        ("emo-align $TOY/hmm.h5 $TOY/all.h5", "h5"),
        ("emo-decode $TOY/hmm.h5 $TOY/all.csv", "csv"),
        ("emo-decode $TOY/hmm.h5 $TOY/wav/*anger_t01* --timeline --speakers 2", "csv"),
        ("emo-xval $TOY/all.csv --folds 2", "csv"),
        ("emo-decode $ROOT/tests/format2/ratings.h5 $TOY/all.csv", "csv"),
        ("spk-cascade train $TOY/all.csv --mixtures 4", "h5"),
    ],
)
def test_commands_give_the_local_results(cluster, sh, tmp_path, command, suffix):
    sh(f"{command} -o local.{suffix}")
    assert "2 workers" in sh(f"{command} --scheduler {cluster[0]} -o remote.{suffix}").stderr
    assert contents(tmp_path / f"remote.{suffix}") == contents(tmp_path / f"local.{suffix}")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("labelling", [{"target": "number"}, {"raters": "emotion,other"}])
def test_ratings_and_votes_give_the_local_results(cluster, toy, labelling):
    table = emotk.load(toy / "all.csv")
    table = table.assign(number=table.groups(["emotion"])[1], other=np.sort(table["emotion"]))
    local = emotk.cross_validate(table, folds=2, augment=0, **labelling).to_pandas()
    with emotk.cluster(cluster[0]):
        assert emotk.cross_validate(table, folds=2, augment=0, **labelling).to_pandas().equals(local)


@pytest.mark.parametrize("start", ["from_model", "encoder"])
def test_adaptation_and_the_choice_of_layers_give_the_local_results(cluster, toy, tmp_path, start):
    table = emotk.select(toy / "all.csv", "text=t01")
    given = "ready-lite" if start == "from_model" else write_whisper(tmp_path / "whisper")
    options = {start: given, "folds": 2, "augment": 1}
    local = emotk.cross_validate(table, **options)
    with emotk.cluster(cluster[0]):
        remote = emotk.cross_validate(table, **options)
    assert local.ok.all() and remote.to_pandas().equals(local.to_pandas())


def test_an_input_rewritten_under_the_same_name(cluster, features, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rows in np.arange(36), np.arange(36)[::-1]:
        emotk.save(features.take(rows), "x.h5")
        with emotk.cluster(cluster[0]):
            scores = emotk.decode(model, loaded := emotk.load("x.h5"))
        assert_array_equal(scores.fused, emotk.decode(model, "x.h5").fused)
    emotk.save(features, "x.h5")
    with pytest.raises(emotk.DataError, match="has changed"), emotk.cluster(cluster[0]):
        emotk.decode(model, loaded)


def test_a_worker_killed_midway(cluster, toy, model, tmp_path, monkeypatch):
    def slowly(work, shards, jobs):
        def slow(shard):
            time.sleep(0.03)
            return work(shard)

        for number, result in enumerate(map_shards(slow, shards, jobs)):
            if number == 5:
                cluster[1][0].kill()
            yield result

    monkeypatch.chdir(tmp_path)
    for module in table, recordings:
        monkeypatch.setattr(module, "SHARD_BYTES", 30_000)
    expected = emotk.decode(model, toy / "all.csv").fused
    monkeypatch.setattr(progress, "map_shards", slowly)
    with emotk.cluster(cluster[0]):
        assert_array_equal(emotk.decode(model, toy / "all.csv").fused, expected)
    assert cluster[1][0].poll() is not None


def test_an_unreachable_scheduler_is_one_line(sh):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        lines = sh(f"emo-featx $TOY/all.csv --scheduler {address} -o x.h5", 1).stderr.splitlines()
    assert len(lines) == 1 and f"Cannot reach a Dask scheduler at {address}" in lines[0]
