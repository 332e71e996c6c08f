"""However ranks are started, they join or refuse. On a poor network they give the same bytes, or fail in good time."""

import os
import shutil
import subprocess
import time

import pytest
from network import Network

OPEN_MPI = ["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--quiet"]
SETTINGS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
}
LAUNCHERS = {
    "open-mpi": OPEN_MPI,
    "mpich": ["mpiexec.mpich"],
    "mpich-port": ["mpiexec.mpich", "-pmi-port"],
}
TRAIN = ["train", "config.toml", "--threads", "1"]


def start(job, launcher, *arguments, program=None, env=None):
    if shutil.which(next(word for word in launcher if "mpi" in word or "prte" in word)) is None:
        pytest.skip("the launcher is not installed")
    command = [*launcher, program or job.program, *arguments]
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=job.folder, env=os.environ | SETTINGS | (env or {}), **streams)


def finish(process, code=0):
    try:
        log = process.communicate(timeout=200)[1]
    finally:
        process.terminate()
    assert process.returncode == code, log
    return log


def lone_model(job, *arguments):
    job.run("train", "config.toml", *arguments)
    model = job.bytes()
    (job.folder / "model.bin").unlink()
    return model


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_join_under_each_launcher_with_a_flag_before_the_command(small_job, launcher):
    expected = lone_model(small_job)
    log = finish(start(small_job, [*LAUNCHERS[launcher], "-n", "2"], "--strict", *TRAIN))
    assert log.count("wrote ") == 1 and small_job.json("metrics.json")["ranks"] == 2
    assert small_job.bytes() == expected


def test_ranks_join_where_only_pmix_tells_of_them(small_job):
    finish(start(small_job, [*OPEN_MPI, "-n", "2", "env", "-u", "OMPI_COMM_WORLD_SIZE"], *TRAIN))
    assert small_job.json("metrics.json")["ranks"] == 2


def test_a_failure_under_mpich_keeps_its_exit_code(small_job):
    log = finish(start(small_job, ["mpiexec.mpich", "-n", "2"], *TRAIN, "--set", "data.train=absent.csv"), code=3)
    assert log.count("error: ") == 1


def test_tasks_of_a_plain_srun_are_refused_unless_each_has_its_own_job(small_job):
    task = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
    line = small_job.error(*TRAIN, code=2, env=task)
    assert "srun --mpi=pmix" in line and "TRAINER_ALONE=1" in line
    assert not (small_job.folder / "model.bin").exists()
    # A batch script has the allocation's variables, but is no step.
    for env in (task | {"TRAINER_ALONE": "1"}, task | {"SLURM_STEP_NUM_TASKS": "1"}, {"SLURM_NTASKS": "4"}):
        small_job.run(*TRAIN, env=env)


def test_commands_that_train_without_ranks_refuse_them(small_job):
    for command in ("cv", "tune"):
        assert "start it once" in small_job.error(command, "config.toml", code=2, env={"PMI_SIZE": "2"})
    small_job.run("devices", env={"PMI_SIZE": "2"})


@pytest.mark.parametrize("sign", [{"PRTE_LAUNCHED": "1"}, {"OMPI_COMM_WORLD_SIZE": "2"}])
def test_a_first_rank_that_its_mpi_leaves_alone_is_refused(small_job, sign):
    if shutil.which(OPEN_MPI[0]) is None:
        pytest.skip("Open MPI is not installed")
    assert "but Open MPI finds 1" in small_job.error(*TRAIN, code=2, env=SETTINGS | sign)


def test_ranks_of_prterun_join_or_write_nothing(small_job):
    """Which it is depends on whether the installed Open MPI is that launcher's own."""
    launcher = ["prterun", "--allow-run-as-root", "--map-by", ":oversubscribe", "-n", "2"]
    process = start(small_job, launcher, *TRAIN)
    log = process.communicate(timeout=200)[1]
    if process.returncode == 0:
        assert small_job.json("metrics.json")["ranks"] == 2
    else:
        assert process.returncode == 2 and "launch with" in log and not (small_job.folder / "model.bin").exists()


def test_plugins_are_found_in_an_installed_tree_and_missed_with_a_remedy(small_job):
    program, plugins = small_job.folder / "bin/trainer", small_job.folder / "lib/trainer"
    for folder in (program.parent, plugins):
        folder.mkdir(parents=True)
    shutil.copy(small_job.program, program)
    log = finish(start(small_job, [*OPEN_MPI, "-n", "2"], *TRAIN, program=program), code=2)
    assert "there is no trainer-openmpi.so" in log and not (small_job.folder / "model.bin").exists()
    shutil.copy(small_job.program.with_name("trainer-openmpi.so"), plugins)
    finish(start(small_job, [*OPEN_MPI, "-n", "2"], *TRAIN, program=program))
    assert "mpi" not in subprocess.check_output(["ldd", small_job.program], text=True)


@pytest.fixture
def network():
    with Network(3, delay=0.002, bytes_per_second=1e6) as made:
        yield made


def test_a_slow_network_gives_the_same_bytes(small_job, network):
    expected = lone_model(small_job)
    finish(start(small_job, network.mpirun(small_job.folder), *TRAIN))
    assert small_job.bytes() == expected
    assert network.carried_bytes > small_job.json("metrics.json")["traffic"]["sent_bytes"] > 0


@pytest.mark.parametrize("link", [{0, 2}, {1, 2}], ids=["to the leader", "between the others"])
def test_a_cut_link_ends_every_rank_and_resume_completes_the_job(small_job, network, link):
    settings = ["train.num_iterations=100000", "output.checkpoint_every=2", "device.timeout=4"]
    process = start(small_job, network.mpirun(small_job.folder), *TRAIN, *(f"--set={text}" for text in settings))
    while process.poll() is None and not (small_job.folder / "model.bin.checkpoint").exists():
        time.sleep(0.05)
    network.cut.add(frozenset(link))
    deadline = time.monotonic() + 100
    while network.runs("trainer") and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not network.runs("trainer")
    # The launcher itself waits for its daemon beyond the cut for as long as TCP does.
    network.cut.clear()
    log = finish(process, code=4)
    assert "nothing has come from rank" in log and "--resume continues" in log

    rounds = f"--set=train.num_iterations={int(log.split(' rounds are saved')[0].split()[-1]) + 2}"
    finish(start(small_job, network.mpirun(small_job.folder), *TRAIN, "--resume", rounds))
    assert small_job.json("metrics.json")["resumed_from"] >= 2
    resumed = small_job.bytes()
    assert resumed == lone_model(small_job, rounds)
