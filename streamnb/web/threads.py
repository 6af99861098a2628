"""Where handlers wait for Redis and the model, so that the event loop never does."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

from streamnb.errors import UnavailableError
from streamnb.worker.loop import Worker

_MAX_WAITING = 256


class Threads:
    """Each has a connection to Redis of its own."""

    def __init__(self, worker: Worker, count: int) -> None:
        self._worker = worker
        self._pool = ThreadPoolExecutor(count, "http")
        self._waiting = 0

    async def run[Result](self, work: Callable[[], Result], *, needs_model: bool = True) -> Result:
        if needs_model:
            self._check_ready()
            work = partial(self._if_still_ready, work)
        if self._waiting >= _MAX_WAITING:
            raise UnavailableError("too many requests are waiting")
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _if_still_ready[Result](self, work: Callable[[], Result]) -> Result:
        self._check_ready()
        return work()

    def _check_ready(self) -> None:
        if why := self._worker.unready:
            raise UnavailableError(f"the worker is not ready: {why}")


class Batches[Task, Result]:
    """What arrives while one batch is being worked on is done together, as the next."""

    def __init__(self, threads: Threads, work: Callable[[list[Task]], list[Result]]) -> None:
        self._threads, self._work = threads, work
        self._waiting: list[tuple[list[Task], asyncio.Future[list[Result]]]] = []
        self._working: asyncio.Task[None] | None = None

    def join(self, tasks: list[Task]) -> asyncio.Future[list[Result]]:
        future: asyncio.Future[list[Result]] = asyncio.Future()
        self._waiting.append((tasks, future))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work_through())
        return future

    async def _work_through(self) -> None:
        while self._waiting:
            requests, self._waiting = self._waiting, []
            together = [task for tasks, _ in requests for task in tasks]
            try:
                results = iter(await self._threads.run(partial(self._work, together)))
            except Exception as error:
                for _, future in requests:
                    with suppress(asyncio.InvalidStateError):  # its caller has gone
                        future.set_exception(error)
            else:
                for tasks, future in requests:
                    with suppress(asyncio.InvalidStateError):
                        future.set_result(list(islice(results, len(tasks))))
