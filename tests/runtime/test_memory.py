import pytest

from fsframework.runtime.memory import available_bytes

V1_UNLIMITED = 9223372036854771712
LAYOUTS = {
    "version 2 in a container": ("0::/", {"memory.max": 5000, "memory.stat": "anon 1000\nfile 3000"}),
    "version 2 under SLURM": (
        "0::/slurm/job_7/step_0/task_0",
        {
            "slurm/job_7/step_0/task_0/memory.max": "max",
            "slurm/job_7/step_0/memory.max": 9000,
            "slurm/job_7/memory.max": 4500,
            "slurm/job_7/memory.stat": "anon 500",
        },
    ),
    "version 1 under SLURM": (
        "5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n0::/",
        {
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/slurm/job_7/memory.limit_in_bytes": 4200,
            "memory/slurm/job_7/memory.stat": "rss 0\ntotal_rss 200",
        },
    ),
    "version 1 in a container": ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4000}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_control_group_counts_less_what_it_holds(layout, tmp_path):
    membership, limits = LAYOUTS[layout]
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert available_bytes(tmp_path) == 4000


def test_without_control_groups_the_machines_memory_counts(tmp_path):
    assert available_bytes(tmp_path) > 1e6
