import asyncio
import signal
import threading

import pytest

from agentv_core import run_sync


def test_ctrl_c_that_another_thread_takes_stops_the_work():
    ended = []

    async def work():
        await asyncio.sleep(0.05)  # by now the caller waits
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        await asyncio.sleep(30)
        ended.append(True)

    with pytest.raises(KeyboardInterrupt):
        run_sync(work())
    assert not ended
