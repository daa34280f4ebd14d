import pytest
from threadpoolctl import threadpool_limits

from homolog.engine import limits

MB = 10**6
STAT = f"anon {100 * MB}\nfile {200 * MB}\ntotal_rss {100 * MB}\n"
CONTAINERS = {
    "docker": ("0::/", {"cpu.max": "250000 100000", "memory.max": 300 * MB, "memory.stat": STAT}),
    "a job whose step has no limit of its own": (
        "0::/job/step",
        {
            "job/cpu.max": "300000 100000",
            "job/memory.max": 300 * MB,
            "job/memory.stat": STAT,
            "job/step/cpu.max": "max 100000",
            "job/step/memory.max": "max",
            "job/step/memory.stat": STAT,
        },
    ),
    "version 1, mounted at the container's own group": (
        "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:cpuset:/",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": 300000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 300 * MB,
            "memory/memory.stat": STAT,
        },
    ),
}


@pytest.fixture
def confine(tmp_path, monkeypatch):
    def lay_out(memberships, files):
        for name, content in (files | {"memberships": memberships}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}".strip() + "\n")

    monkeypatch.setattr(limits, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    return lay_out


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_container_sets_the_limits(confine, container):
    confine(*CONTAINERS[container])
    assert (limits.allowed_cores(64), limits.allowed_cores(2), limits.free_memory()) == (3, 2, 200 * MB)


def test_without_limits_the_host_counts(confine):
    assert limits.allowed_cores(64) == 64
    confine("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert limits.allowed_cores(64) == 64
    assert limits.free_memory() > 200 * MB


def test_blas_has_one_thread_until_the_last_of_two_overlapping_blocks_ends():
    def counts():
        return {library["num_threads"] for library in limits._blas().info()}

    first, second = limits.one_blas_thread(), limits.one_blas_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert counts() == {1}
        assert counts() == {2}
