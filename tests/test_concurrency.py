"""Real processes sharing one store. Nothing may be lost or doubled."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb
import pytest

import fourfold
from fourfold import FourfoldError, evaluate
from support import DATA, FOURFOLD, predictions

resource = pytest.importorskip("resource", reason="these tests use POSIX signals and limits")
DB = "fourfold.duckdb"
ANIMALS = str(DATA / "animals.csv")
ROWS = 3000


def start(*words, **options):
    return subprocess.Popen([FOURFOLD, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@contextmanager
def connected(read_only):
    """Another process with the store open. Gives it, and a function that runs a query there."""
    script = f"""import duckdb, sys
c = duckdb.connect({DB!r}, read_only={read_only})
for line in sys.stdin: print(c.execute(line).fetchall(), flush=True)"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as other:

        def ask(sql):
            print(sql, file=other.stdin, flush=True)
            return other.stdout.readline().strip()

        assert ask("select 1") == "[(1,)]"
        yield other, ask


@pytest.fixture
def store(folder):
    evaluate(ANIMALS, db=DB)


def test_an_open_reader_blocks_no_run_and_keeps_its_snapshot(store, cli, stored):
    Path(DB).chmod(0o640)
    with connected(read_only=True) as (_, ask):
        for model in ("b", "b"):
            cli(f"run {ANIMALS} --model {model} --wait 0")
        cli("prune --wait 0")
        assert ask("select list(model) from summary") == "[(['animals'],)]"
    assert stored("select model, n from summary order by 1") == [("animals", 27), ("b", 27)]
    assert Path(DB).stat().st_mode & 0o777 == 0o640


def test_a_reader_in_the_same_process_blocks_no_run(store):
    with duckdb.connect(DB, read_only=True) as reader:
        evaluate(ANIMALS, db=DB, model="b", wait=0)
        assert reader.execute("select count(*) from summary").fetchall() == [(1,)]
        assert len(fourfold.open().summary()) == 2


def test_an_open_writer_makes_a_run_exit_4_with_its_process_id(store, cli, stored):
    with connected(read_only=False) as (other, ask):
        ask("create table mine as select 1 as x")
        for command in (f"run {ANIMALS} --model b", "report"):
            assert f"process {other.pid}" in cli(f"{command} --wait 0.2", exits=4).err
    assert stored("select model, x from summary, mine") == [("animals", 1)]


@pytest.mark.slow
def test_a_run_and_a_reader_wait_for_a_writer(store, stored):
    with connected(read_only=False):
        waiting = [start("run", ANIMALS, "--model", "b"), start("sql", "select count(*) from runs")]
        time.sleep(2)
        assert [process.poll() for process in waiting] == [None, None]
    assert [(process.communicate(timeout=60)[1], process.returncode) for process in waiting] == [("", 0)] * 2
    assert stored("select count(*) from summary") == [(2,)]


def test_a_dead_writers_log_is_kept_under_an_open_reader(store, cli, stored):
    with connected(read_only=False) as (other, ask):
        ask("create table mine as select 1 as x")
        other.kill()
    assert Path(f"{DB}.wal").exists()
    with connected(read_only=True):
        cli(f"run {ANIMALS} --model b --wait 0")
    assert stored("select count(*), sum(x) from summary, mine") == [(2, 2)]


@pytest.mark.parametrize("under_a_reader", [False, True])
@pytest.mark.slow
def test_four_writers_at_once_all_land(folder, stored, under_a_reader):
    if under_a_reader:
        evaluate(ANIMALS, db=DB, model="0")
    with connected(read_only=True) if under_a_reader else nullcontext():
        writers = [start("run", ANIMALS, "--model", str(number)) for number in range(4)]
        assert [(writer.communicate(timeout=90), writer.returncode)[1] for writer in writers] == [0] * 4
    assert stored("select model, n from summary order by 1") == [(str(number), 27) for number in range(4)]


def test_threads_all_land(folder):
    with ThreadPoolExecutor(4) as pool:
        sizes = pool.map(lambda number: evaluate(ANIMALS, db=DB, model=str(number)).summary()["n"].item(), range(4))
    assert (list(sizes), len(fourfold.open().runs())) == ([27] * 4, 4)


# Lands runs without pause in a forked child, so that no kill is wasted on starting Python.
LANDER = """
import os, sys
from fourfold.job import Job
from fourfold.results import Results
from fourfold.run import run
import fourfold.store.score_cache
for _ in sys.stdin:
    if pid := os.fork():
        print("pid", pid, flush=True)
        os.waitpid(pid, 0)
        print("dead", flush=True)
        continue
    while True:
        landed = run(Job("in.parquet", db="fourfold.duckdb", actual="hit", score="p", threshold=0.5, id="id"))
        os.write(1, b"landed %d\\n" % landed.rows.run_id)
        Results(landed.store, None).prune(keep=2 - landed.rows.run_id % 2)
"""


@pytest.mark.slow
def test_fifty_kills_each_leave_a_complete_state(folder, stored):
    predictions(0, rows=ROWS).write_parquet("in.parquet")
    evaluate("in.parquet", db=DB, actual="hit", score="p", threshold=0.5, id="id")
    moments, confirmed = random.Random(0), 1
    with subprocess.Popen(
        [sys.executable, "-c", LANDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as lander:
        for attempt in range(50):
            with connected(read_only=True) if attempt % 3 == 0 else nullcontext():
                print(file=lander.stdin, flush=True)
                pid = int(lander.stdout.readline().split()[1])
                time.sleep(moments.uniform(0.05, 0.7))
                os.kill(pid, signal.SIGKILL)
                for line in iter(lander.stdout.readline, "dead\n"):
                    confirmed = int(line.split()[1])
            [(newest, *sizes)] = stored("""
                select (select max(run_id) from runs), (select sum(n) from predictions),
                    (select count(*) from examples),
                    (select count(*) from scores), (select max(flagged) from threshold_metrics),
                    (select max(n) from run_summary)""")
            assert sizes == [ROWS] * 5
            assert newest in (confirmed, confirmed + 1)
            confirmed = newest
    assert confirmed > 1
    evaluate(ANIMALS, db=DB)
    assert not list(folder.glob("*draft*"))


@pytest.mark.parametrize("under_a_reader", [False, True])
@pytest.mark.slow
def test_a_full_disk_leaves_the_last_complete_state(store, stored, under_a_reader):
    predictions(0, rows=300_000).write_parquet("in.parquet")
    room = Path(DB).stat().st_size + 300_000

    def fill_the_disk():  # Writes past this size fail as they would on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with connected(read_only=True) if under_a_reader else nullcontext():
        run = start("run", "in.parquet", "--id", "id", "--carry", "w", "--model", "animals", preexec_fn=fill_the_disk)
        error = run.communicate(timeout=90)[1]
    assert (run.returncode, "cannot write" in error) == (4, True), error
    assert stored("select n, (select count(*) from runs) from summary") == [(27, 1)]
    assert not list(Path().glob("*draft*"))
    assert evaluate("in.parquet", db=DB).summary()["n"].item() == 300_000


# Lands a run first as root, which imports all that a run needs from folders that the other user may not read.
AS_USER = """
import os, sys, fourfold
rows = {"actual": ["a"], "predicted": ["a"]}
fourfold.evaluate(rows, db=f"../warm-{sys.argv[1]}.duckdb")
os.setgroups([]), os.setgid(5000), os.setuid(int(sys.argv[1])), os.umask(0o022)
for number in range(6):
    fourfold.evaluate(rows, db="fourfold.duckdb", model=f"{sys.argv[1]}-{number}")
"""


@pytest.fixture
def shared_folder(monkeypatch):
    if os.geteuid():
        pytest.skip("only root can be two users")
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        Path(parent).chmod(0o755)
        shared = Path(parent, "shared")
        shared.mkdir()
        os.chown(shared, 0, 5000)
        shared.chmod(0o775)
        monkeypatch.chdir(shared)
        evaluate(ANIMALS, db=DB)
        os.chown(DB, 5001, 5000)
        Path(DB).chmod(0o660)
        yield shared


def as_user(user):
    return subprocess.Popen([sys.executable, "-c", AS_USER, str(user)], stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("lock_mode", [0o644, pytest.param(0o666, marks=pytest.mark.slow)])
def test_two_users_under_a_reader_lose_no_run(shared_folder, lock_mode):
    Path(f".{DB}.lock").chmod(lock_mode)
    with connected(read_only=True):
        users = [as_user(user) for user in (5001, 5002)]
        assert [user.communicate(timeout=120)[1] for user in users] == ["", ""]
    assert len(fourfold.open(DB).summary()) == 1 + 2 * 6
    assert (Path(DB).stat().st_gid, Path(DB).stat().st_mode & 0o777) == (5000, 0o660)


@pytest.mark.parametrize(("name", "mode"), [(f".{DB}.lock", 0o600), (DB, 0o640)])
def test_a_user_who_may_not_lock_or_write_the_store_gets_an_error(shared_folder, name, mode):
    Path(name).chmod(mode)
    with connected(read_only=True):
        assert "UnavailableError: cannot write fourfold.duckdb" in as_user(5002).communicate(timeout=60)[1]
    assert len(fourfold.open(DB).summary()) == 1


def is_locked(path):
    script = f"import duckdb; duckdb.connect({path!r})"
    return "Could not set lock" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr


USES = {
    "read": lambda db: fourfold.open(db, wait=0).summary(),
    "source": lambda db: evaluate(db, table="confusion_matrix", wait=0, count="n"),
    "page": lambda db: evaluate(ANIMALS, html=db),
    "glob": lambda db: evaluate([ANIMALS, db]),
}


@pytest.mark.parametrize("read_only", [True, False])
def test_the_callers_own_connection_keeps_its_lock(folder, read_only):
    evaluate(ANIMALS, db="store.db")
    codes = {}
    with duckdb.connect("store.db", read_only=read_only):
        for name, use in USES.items():
            try:
                use("store.db")
            except FourfoldError as error:
                codes[name] = error.exit_code
        assert is_locked("store.db")
    assert codes == {"page": 2, "glob": 2} | ({} if read_only else {"read": 4, "source": 4})
    assert not is_locked("store.db")


def test_a_forked_child_fails_at_once_and_a_spawned_one_works(folder):
    Path("pool.py").write_text("""
import multiprocessing, fourfold
def size(_):
    return fourfold.evaluate(actual=[1, 0] * 9999, predicted=[1, 1] * 9999).summary()["n"].item()
if __name__ == "__main__":
    size(0)
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            try:
                print(pool.map(size, [0]))
            except fourfold.FourfoldError as error:
                print(error)""")
    lines = subprocess.run([sys.executable, "pool.py"], capture_output=True, text=True, timeout=60).stdout.splitlines()
    assert ('get_context("spawn")' in lines[0], lines[1]) == (True, "[19998]")
