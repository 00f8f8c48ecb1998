import logging
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import CancelledError

import psutil
import pytest

from benchmarks.reliability.site import SPIKE, after
from shiftmon.config.service import ServiceSettings
from shiftmon.errors import ShiftmonError
from shiftmon.monitor.tasks import check_window
from shiftmon.monitor.workers import ProcessWorkers, workers_for
from shiftmon.redaction import TaskError, remember
from tests.monitor import tasks
from tests.monitor.driving import cycle
from tests.servers import wait_for


def pid_in(file):
    return int(wait_for(lambda: file.exists() and file.read_text()))


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_slow_or_dying_task_fails_alone_and_the_next_gets_a_new_process(tmp_path):
    with ProcessWorkers(2, time_limit=2, threads=3) as workers:
        slow = workers.submit(tasks.sleep, 600, tmp_path / "pid")
        slow_pid = pid_in(tmp_path / "pid")
        other_pid = workers.submit(tasks.sleep, 0).result()
        with pytest.raises(TaskError, match="time limit of 2 s"):
            slow.result()
        assert ended(slow_pid)
        assert workers.submit(tasks.sleep, 0).result() == other_pid
        with pytest.raises(TaskError, match="died"):
            workers.submit(tasks.die).result()
        assert workers.submit(tasks.threads).result() == "3"


def test_errors_come_back_as_one_line_without_secrets_and_shutdown_kills_what_runs(tmp_path):
    remember("only-the-parent-knows")
    with ProcessWorkers(1, time_limit=600) as workers:
        with pytest.raises(ShiftmonError, match=r"^wrong key \*\*\*$"):
            workers.submit(tasks.refuse, "wrong key only-the-parent-knows").result()
        with pytest.raises(TaskError, match=r"^Unpicklable: first line$"):
            workers.submit(tasks.crash).result()
        running = workers.submit(tasks.sleep, 600, tmp_path / "pid")
        pid = pid_in(tmp_path / "pid")
    assert ended(pid)
    with pytest.raises(CancelledError):
        running.result()


def test_a_worker_outlasts_sigterm_and_one_killed_while_idle_fails_no_task():
    with ProcessWorkers(1, time_limit=600) as workers:
        pid = workers.submit(tasks.sleep, 0).result()
        os.kill(pid, signal.SIGTERM)
        assert workers.submit(tasks.sleep, 0.3).result() == pid
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not psutil.pid_exists(pid))
        assert workers.submit(tasks.sleep, 0).result() != pid


def test_a_worker_ends_when_its_parent_is_killed(tmp_path):
    program = (
        "import sys; from tests.monitor import tasks; from shiftmon.monitor.workers import ProcessWorkers; "
        "ProcessWorkers(1, 600).submit(tasks.sleep, 600, sys.argv[1]).result()"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / "pid"]) as parent:
        try:
            pid = pid_in(tmp_path / "pid")
        finally:
            parent.kill()
    wait_for(lambda: ended(pid))


@pytest.mark.parametrize(
    ("cpus", "asked", "size", "threads"), [(2, None, 2, 1), (32, None, 8, 4), (3, 1, 1, 3), (16, 1, 1, 4)]
)
def test_workers_share_the_cpu_quota(monkeypatch, cpus, asked, size, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: cpus)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    with workers_for(ServiceSettings(workers=asked)) as workers:
        assert (workers.size, workers._threads) == (size, threads)


def test_on_dask_a_worker_killed_mid_check_leaves_the_history_of_a_local_run(site, monkeypatch):
    from distributed import LocalCluster

    site.land(0, 3)
    site.land(1, 2, shock=SPIKE)
    local = cycle(site, after(3))
    shutil.rmtree(site.folder / "state")

    killed = site.folder / "killed"

    def check_or_die(job):
        outcome = check_window(job)
        if not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return outcome

    monkeypatch.setattr("shiftmon.monitor.cycle.check_window", check_or_die)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(
        n_workers=1, threads_per_worker=1, silence_logs=logging.CRITICAL, **loopback
    ) as cluster:
        site.configure(dask=cluster.scheduler_address, workers=2)
        assert cycle(site, after(3), workers_for(site.config)) == local
    assert killed.exists()
