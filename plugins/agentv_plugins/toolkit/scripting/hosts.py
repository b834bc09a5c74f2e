"""Users' Python and Node run in long-lived child processes, which this module hands calls to."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Mapping
from functools import cache, lru_cache
from time import monotonic

from agentv_plugins.toolkit.scripting.errors import Returned, unwrap
from agentv_plugins.toolkit.scripting.host_process import TIDY_UP, Program
from agentv_plugins.toolkit.scripting.pool import MAX_PROCESSES, Call, Pool


class _Pools:
    """This process's pools, the least recently used first."""

    def __init__(self) -> None:
        self._pools: dict[object, Pool] = {}
        self._lock = threading.Lock()
        atexit.register(self._close, os.getpid())

    def get(self, program: Program, env: Mapping[str, str]) -> Pool:
        place = program, os.getcwd()
        key = (*place, frozenset(env.items()))
        with self._lock:
            if (pool := self._pools.pop(key, None)) is None:
                pool = Pool(*place)
                while sum(len(each.alive) or 1 for each in self._pools.values()) >= MAX_PROCESSES:
                    self._pools.pop(next(iter(self._pools))).close()
            self._pools[key] = pool
            return pool

    def restart(self) -> None:
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].close()

    def _close(self, owner: int) -> None:
        pools = list(self._pools.values()) if owner == os.getpid() else []
        deadline = monotonic() + TIDY_UP
        for pool in pools:
            pool.close()
        for host in [host for pool in pools for host in list(pool.alive)]:
            host.process.join(0 if host.calls else deadline)


_pools_of = cache(lambda _process: _Pools())


def restart_hosts() -> None:
    """Have later calls load users' code anew, with whatever it reads as it loads."""
    _pools_of(os.getpid()).restart()


def _environment() -> dict[str, str]:
    """Decoding every variable takes longer than a quick check, so it is done only on a change."""
    return _decoded(tuple(vars(os.environ).get("_data", os.environ).items()))


@lru_cache(maxsize=1)
def _decoded(_raw: object) -> dict[str, str]:
    return dict(os.environ)


async def call_host(
    program: Program, code: str, request: str, timeout: float, env: Mapping[str, str]
) -> Returned:
    """Send a JSON object to one of the program's processes. `code` names what it calls."""
    pool = _pools_of(os.getpid()).get(program, env)
    environ = _environment() | dict(env) if env else _environment()
    return unwrap(await pool.run(Call(code, request[1:-1], environ), timeout))
