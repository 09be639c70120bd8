"""Workers that are killed, on this machine and on a cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

import pellucid
from pellucid.batch import run
from pellucid.batch.tasks import TaskResult
from pellucid.batch.workers import LocalWorkers
from pellucid.guards import locked_folder
from tests.batch.jobs import LOCAL, contents, posix_only, records, stamps, write_job
from tests.processes import PATIENCE, started, wait_until

# Between two reports a job takes in at most half of its missing frames, so both deaths come before its end.
DOOMED_JOB = """
import os, sys, psutil
from pellucid.batch import run

victims, shares = [int(sys.argv[2]), os.getpid()], {0}

def kill_one_for_each_gain(activity, share):
    if share not in shares:
        shares.add(share)
        psutil.Process(victims.pop(0)).kill()

run("job.toml", device="cpu", scheduler=sys.argv[1], progress=kill_one_for_each_gain)
"""


def local_workers(process):
    return [each for each in psutil.Process(process.pid).children() if "spawn_main" in " ".join(each.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@posix_only
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_a_killed_worker_is_replaced_and_none_outlives_the_job(ending):
    write_job("frames = 100000")
    with started("pellucid", "batch job.toml --device cpu --workers 1", stderr=subprocess.PIPE) as job:
        wait_until(records)
        local_workers(job)[0].kill()
        count = len(records())
        wait_until(lambda: len(records()) > count + 256)  # More than the task that it may have just handed in.
        (worker,) = local_workers(job)
        job.send_signal(getattr(signal, ending))
        wait_until(lambda: has_ended(worker))
        assert b"Traceback" not in job.stderr.read()
    assert [each["frame"] for each in records()] == list(range(len(records())))
    with locked_folder(Path("out")):  # It raises if the lock has outlived the job.
        assert records()


def die_while_sending(pipe, gpu, threads):
    pipe.recv()
    os.write(pipe.fileno(), (1000).to_bytes(4) + b"not as long as it says")
    os._exit(9)


@posix_only
def test_a_worker_that_dies_in_the_middle_of_its_result_is_given_up(monkeypatch):
    monkeypatch.setattr("pellucid.batch.workers._serve", die_while_sending)
    summary = run(write_job(), **LOCAL)
    assert summary.failures == ["scene 'table': its worker was lost twice at frame 0 (it ended with status 9)"]


def test_a_cluster_survives_a_killed_worker_and_a_killed_job():
    distributed = pytest.importorskip("distributed")
    run(write_job("frames = 40"), output="undisturbed", **LOCAL)
    with ExitStack() as processes:

        def start(module, arguments):
            return processes.enter_context(started(module, arguments))

        quiet = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file dask.json"
        start("dask", f"scheduler --port 0 {quiet}")
        wait_until(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
        address = json.loads(Path("dask.json").read_text())["address"]
        workers = [start("dask", f"worker --nthreads 1 --no-nanny --local-directory . {quiet}") for _ in range(2)]
        with distributed.Client(address, timeout=PATIENCE) as client:
            client.wait_for_workers(2, PATIENCE)
            subprocess.run([sys.executable, "-c", DOOMED_JOB, address, str(workers[0].pid)], timeout=PATIENCE)
            workers[0].wait(PATIENCE)
            client.submit(int).result(PATIENCE)  # The other worker has then ended the task that it was on.
        before = stamps()
        summary = run("job.toml", device="cpu", scheduler=address)
    assert summary.kept == len(before) > 0 and summary.rendered > 0 and not summary.failures
    assert summary.devices == {f"cpu of {socket.gethostname()}": summary.rendered}
    assert contents() == contents("undisturbed") and records() == records("undisturbed")
    assert before.items() <= stamps().items()


def report_share(pipe, gpu, threads):
    """Stands in for a worker on any machine."""
    pipe.recv()
    pipe.send(TaskResult(notices=[threads], device="cpu" if gpu is None else "cuda"))


@pytest.mark.parametrize(
    ("gpus", "device", "count", "shares"),
    [
        (0, "auto", None, [("cpu", 1), ("cpu", 1)]),
        (2, "cpu", 1, [("cpu", 2)]),
        (2, "auto", None, [("cuda:0", 1), ("cuda:1", 1)]),
    ],
)
def test_workers_share_the_cpu_quota_and_name_their_devices(monkeypatch, gpus, device, count, shares):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr("pellucid.batch.workers.device_count", {"cpu": 2, "cuda": gpus}.get)
    monkeypatch.setattr("pellucid.batch.workers.devices", lambda: [pellucid.DeviceInfo("cpu", "", True, "")])
    monkeypatch.setattr("pellucid.batch.workers._serve", report_share)
    with closing(LocalWorkers(count, device, None)) as workers:
        futures = [workers.submit(None) for _ in range(workers.capacity())]
        assert [(each.result().device, *each.result().notices) for each in futures] == shares


@pytest.mark.parametrize("name", ["auto", "wgpu:1"])
def test_an_adapter_gets_one_worker(monkeypatch, name):
    monkeypatch.setattr("pellucid.batch.workers.device_count", {"cpu": 8, "cuda": 0}.get)
    monkeypatch.setattr("pellucid.batch.workers.devices", lambda: [pellucid.DeviceInfo("wgpu", "", True, "")])
    with closing(LocalWorkers(None, name, None)) as workers:
        assert workers.capacity() == 1


def test_a_numbered_gpu_gets_one_worker(monkeypatch):
    monkeypatch.setattr("pellucid.batch.workers.device_count", {"cpu": 8, "cuda": 4}.get)
    with closing(LocalWorkers(None, "cuda:2", None)) as workers:
        assert workers.capacity() == 1
