"""The memory limit and CPU quota of this process, from its container or cluster job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_CGROUP_ROOT, _PROCESS_CGROUP_PATH = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def get_allowed_memory_bytes() -> int:
    """Return the minimum of physical memory and the cgroup, Slurm and resource limits."""
    import psutil

    return min(
        [
            psutil.virtual_memory().total,
            *_iter_cgroup_limits(),
            *_iter_slurm_limits(),
            *_iter_resource_limits(),
        ]
    )


def get_cpu_quota() -> float:
    """Return the number of cores' worth of time that the cgroups allow, or infinity."""
    quotas = [math.inf]
    for fields in _iter_cgroup_fields("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], "cpu.max"):
        if fields[0].isdigit():  # not "max" or -1
            quotas.append(int(fields[0]) / int(fields[1]))
    return min(quotas)


def _iter_cgroup_limits() -> Iterator[int]:
    settings = _iter_cgroup_fields("memory", ["memory.limit_in_bytes"], "memory.max")
    return (int(fields[0]) for fields in settings if fields[0].isdigit())


def _iter_cgroup_fields(controller: str, v1_names: list[str], v2_name: str) -> Iterator[list[str]]:
    """Yield the words in the named files, for this process's cgroup and each of its ancestors."""
    with suppress(OSError):
        for line in _PROCESS_CGROUP_PATH.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            mount, names = (controller, v1_names) if controllers else ("", [v2_name])
            cgroup_path = PurePosixPath(group.lstrip("/"))
            for directory in (cgroup_path, *cgroup_path.parents):
                with suppress(OSError):
                    texts = [(_CGROUP_ROOT / mount / directory / x).read_text() for x in names]
                    yield " ".join(texts).split() or [""]


def _iter_slurm_limits() -> Iterator[int]:
    """Yield the job's memory request, which some clusters enforce by polling, without cgroups."""
    with suppress(ValueError):
        megabytes_per_cpu = int(os.environ.get("SLURM_MEM_PER_CPU", 0))
        cpu_count = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
        megabytes_per_node = int(os.environ.get("SLURM_MEM_PER_NODE", 0))
        if megabytes := megabytes_per_node or megabytes_per_cpu * cpu_count:
            yield megabytes * 2**20


def _iter_resource_limits() -> Iterator[int]:
    """Yield the soft limits set by `ulimit -v` and `ulimit -d`."""
    with suppress(ImportError):
        import resource

        limits = (
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        )
        yield from (limit for limit in limits if limit != resource.RLIM_INFINITY)
