"""Workers keep within a job's memory, and share out its GPUs."""

import os
from functools import partial
from types import SimpleNamespace

import pytest

from mcigui.runtime import devices, memory, pool

GB = 10**9


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A cluster's node with 500 GB free and 64 cores. Call it with its control groups' files."""
    monkeypatch.setattr(
        memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB)
    )
    own = SimpleNamespace(memory_info=lambda: SimpleNamespace(rss=GB // 2))
    monkeypatch.setattr(memory.psutil, "Process", lambda: own)
    monkeypatch.setattr(pool, "allotted_cores", lambda: 64)
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/job/step", "job/memory.max": 16 * GB, "job/step/memory.max": "max"},
        {"own": "0::/", "memory.max": 16 * GB},
        {
            "own": "5:cpu,cpuacct:/\n4:memory:/job/step\n0::/",
            "memory/job/memory.limit_in_bytes": 16 * GB,
            "memory/memory.limit_in_bytes": 2**63 - 4096,
        },
    ],
)
def test_workers_fit_in_the_jobs_memory_with_their_model(node, files):
    assert pool.affordable_workers(model_bytes=0) == pool.MAX_WORKERS
    node(files)
    assert pool.affordable_workers(model_bytes=0) == 5
    assert pool.affordable_workers(model_bytes=int(2.4 * GB)) == 2
    assert pool.affordable_workers(model_bytes=0, further_visits=8) == 3
    assert pool.affordable_workers(model_bytes=20 * GB) == 1


@pytest.mark.parametrize(
    ("visible", "listed", "expected"),
    [
        (None, 2, ["0", "1", "0"]),
        ("2, 5", 8, ["2", "5", "2"]),
        ("3", 8, [None] * 3),
        ("", 8, [None] * 3),
        (None, 0, [None] * 3),
    ],
)
def test_workers_take_the_jobs_gpus_in_turn(monkeypatch, visible, listed, expected):
    monkeypatch.setattr(devices, "nvidia_gpus", lambda: ["T400"] * listed)
    monkeypatch.setenv(devices.VISIBLE_GPUS, visible or "")
    if visible is None:
        monkeypatch.delenv(devices.VISIBLE_GPUS)
    assert [gpu.get(devices.VISIBLE_GPUS) for gpu in devices.gpu_for_each(3)] == expected


def test_a_worker_process_sees_its_own_gpu_and_the_users_thread_count(monkeypatch):
    monkeypatch.setenv(devices.VISIBLE_GPUS, "2,5")
    monkeypatch.setenv("OMP_NUM_THREADS", "7")

    def seen(name):
        return {value for _, value in pool.run_each([partial(os.getenv, name)] * 2, workers=2)}

    assert seen(devices.VISIBLE_GPUS) == {"2", "5"}
    assert seen("OMP_NUM_THREADS") == {"7"}
