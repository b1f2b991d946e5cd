"""How many cores this process may keep busy."""

import os
from functools import cache

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)


@cache
def allotted_cores() -> int:
    """Within any affinity mask or container's limit, as in a cluster's job."""
    from joblib import cpu_count  # it takes a tenth of a second to import

    return int(cpu_count())


def core_share() -> int:
    """Our workers and Dask's are told their share by OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(share) or 1, allotted_cores()) if share.isdecimal() else allotted_cores()


def environment_for(workers: int) -> dict[str, str]:
    """Gives each of that many processes its share, unless the user has set one."""
    share = str(max(allotted_cores() // workers, 1))
    return {name: os.environ.get(name, share) for name in THREAD_VARIABLES}
