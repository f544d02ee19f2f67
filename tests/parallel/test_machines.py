"""Settings of clusters and file systems under which a run must still use what it is given."""

import errno
import os
import subprocess
import sys
from ctypes.util import find_library

import pytest
from toys import load, start, two_steps

from wasabi import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's affinity and flock")


@pytest.fixture
def python(two_cores, pytestconfig):
    """Runs a script in a fresh process, and returns the words that it prints."""

    def run(script, **variables):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "SLURM_"))}
        done = subprocess.run(
            [sys.executable, "-c", f"if True:\n{script}"],
            env=kept | variables,
            cwd=pytestconfig.rootpath / "tests" / "support",
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert not done.returncode, done.stderr
        return done.stdout.split()

    return run


@pytest.mark.parametrize(
    ("variables", "first"),
    [({"OMP_PROC_BIND": "true"}, "pass"), ({"OMP_PLACES": "threads"}, "import sklearn")],
)
def test_openmp_binding_costs_no_core(python, variables, first):
    script = f"""
        import os
        allowed, environment = len(os.sched_getaffinity(0)), os.environ.get("OMP_PROC_BIND")
        {first}
        import toys, toy_tasks
        with toys.start(jobs=2) as run:
            seen = [
                *run.map(toy_tasks.cores, None, [0], label="here", seconds=0),
                *run.map(toy_tasks.cores, None, range(4), label="threads", seconds=1, threads=True),
                *run.map(toy_tasks.cores, None, range(4), label="workers", seconds=toys.LONG),
            ]
        print({{count for _, count in seen}} == {{allowed}}, len({{pid for pid, _ in seen}}) > 1)
        print(os.environ.get("OMP_PROC_BIND") == environment)
    """
    assert python(script, **variables) == ["True"] * 3


def test_a_slurm_allocation_limits_the_cores(python):
    script = """
        from wasabi._kernels import threads
        from wasabi.parallel.cores import count_jobs
        print(threads(), count_jobs(None), count_jobs(2))
    """
    assert python(script, SLURM_CPUS_PER_TASK="1") == ["1", "1", "1"]
    assert python(script, SLURM_CPUS_PER_TASK="2")[1:] == ["2", "2"]


@pytest.mark.skipif(not find_library("gomp"), reason="needs libgomp")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_first_import_inside_a_pool_takes_one_core_and_does_not_hang(python, method):
    script = f"""
        import ctypes, multiprocessing
        # The parent leaves libgomp with a team of threads, which a forked child lacks.
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)
        task = "__import__('toy_tasks').simulate_and_count_threads()"
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            print(pool.apply_async(eval, (task,)).get(30))
    """
    assert python(script) == ["1"]


@pytest.fixture
def break_flock(monkeypatch):
    def with_error(number):
        def flock(*_):
            raise OSError(number, os.strerror(number))

        monkeypatch.setattr("fcntl.flock", flock)

    return with_error


@pytest.mark.filterwarnings("ignore:.*flock")
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_without_flock_runs_work_and_are_kept_apart(break_flock, number, tmp_path):
    break_flock(number)
    with start(out=tmp_path) as run:
        with pytest.raises(InputError, match="Another run"), start(out=tmp_path):
            pytest.fail("the second run began")
        two_steps(run)
    with start(out=tmp_path, overwrite=True) as run:
        two_steps(run, tasks=3)
    assert len(load(tmp_path).extra) == 6


@pytest.mark.filterwarnings("ignore:.*flock")
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_lock_left_by_another_host_is_named(break_flock, number, tmp_path):
    break_flock(number)
    with start(out=tmp_path):
        (lock,) = (path for path in tmp_path.glob("*.lock") if path.stat().st_size)
    lock.write_text("4242\nanother-host\n")
    with pytest.raises(InputError, match=f"delete {lock}"), start(out=tmp_path):
        pytest.fail("the run began")
    lock.unlink()
    with start(out=tmp_path) as run:
        assert two_steps(run).extra
