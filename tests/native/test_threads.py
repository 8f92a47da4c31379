import pytest

from sobolab import memory
from sobolab.native.threads import map_in_threads


def test_nested_map_preserves_order():
    def build_row(i):
        return list(map_in_threads(lambda j: (i, j), range(5)))

    assert list(map_in_threads(build_row, range(9))) == [
        [(i, j) for j in range(5)] for i in range(9)
    ]


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}, 1.5),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "20", "cpu/cpu.cfs_period_us": "10"}, 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, float("inf")),
    ],
)
def test_cpu_quota_is_read_from_cgroups(groups, files, expected, tmp_path, monkeypatch):
    for name, text in (files | {"cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_PROCESS_CGROUP_PATH", tmp_path / "cgroup")
    assert memory.get_cpu_quota() == expected
