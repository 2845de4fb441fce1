"""From one platform's events to their answers: committed first, then in order within a chat."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby

from bots import metrics
from bots.delivery import Outlet, backoff
from bots.recent import Recent
from core.chat.commands import COMMANDS
from core.chat.engine import Engine
from core.errors import ChinwagError
from core.events import Chat, Event, Message, Moved, PlatformName

log = logging.getLogger(__name__)

BATCH = 100
MAX_UNCOMMITTED = 5_000
MAX_WAITING = 5_000
MAX_WAITING_IN_CHAT = 500
FLOOD = 20  # more than this, from one author or without a break in one chat, is a flood
FLOOD_PAUSE_SECONDS = 1.0
MOVE_WAIT_SECONDS = 2.0


@dataclass(slots=True, eq=False)
class Job:
    event: Event
    outlet: Outlet
    since: float = field(default_factory=time.monotonic)

    @property
    def author_id(self) -> str | None:
        return getattr(self.event, "author_id", None)

    @property
    def is_expendable(self) -> bool:
        command = COMMANDS.get(getattr(self.event, "command", None) or "")
        return not (command and command.is_withdrawal)


class Lane:
    """One chat's waiting jobs. They keep their order, except that a flooder lets others pass."""

    def __init__(self, worker: asyncio.Task[None]) -> None:
        self.worker = worker
        self.jobs: list[Job] = []

    def pop_next(self) -> Job:
        counts = self._counts()
        patient = (i for i, job in enumerate(self.jobs) if counts[job.author_id] <= FLOOD)
        return self.jobs.pop(next(patient, 0))

    def pop_excess(self) -> Job | None:
        """The latest job of whoever has the most, sparing each person one request to forget."""
        counts = self._counts()
        job = max(reversed(self.jobs), key=lambda job: (counts[job.author_id], job.is_expendable))
        if not job.is_expendable and counts[job.author_id] == 1:
            return None
        self.jobs.remove(job)
        return job

    def _counts(self) -> Counter[str | None]:
        return Counter(job.author_id for job in self.jobs)


class Dispatcher:
    def __init__(self, engine: Engine, platform: PlatformName) -> None:
        self.problem: str | None = None  # why events can't be committed just now
        self._engine = engine
        self._platform = platform
        self._inbox: asyncio.Queue[Job] = asyncio.Queue(MAX_UNCOMMITTED)
        self._lanes: dict[str, Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._strangers: Recent[bool] = Recent(seconds=3_600)
        self._started_at = datetime.now(UTC).replace(microsecond=0)  # as Telegram tells time
        self._waiting = 0  # with those being answered, so that the lanes are bounded too
        self._is_draining = False
        metrics.WAITING.labels(platform).set_function(lambda: self._waiting)

    def offer(self, event: Event, outlet: Outlet) -> None:
        """Have an event committed, and answered if the engine wants to."""
        try:
            self._inbox.put_nowait(Job(event, outlet))
        except asyncio.QueueFull:
            metrics.SHED.labels(self._platform).inc()

    async def committed(self) -> None:
        """Wait until everything offered is safely in the database."""
        await self._inbox.join()

    async def idle(self) -> None:
        await self.committed()
        while self._tasks:
            await asyncio.wait(self._tasks)

    def answer(self, event: Event, outlet: Outlet) -> None:
        """Queue an event that is committed already."""
        if (lane := self._lanes.get(event.chat.id)) is None:
            lane = self._lanes[event.chat.id] = Lane(self._spawn(self._work_through(event.chat.id)))
        lane.jobs.append(Job(event, outlet))
        self._waiting += 1
        if len(lane.jobs) > MAX_WAITING_IN_CHAT:
            self._shed_from(lane)
        elif self._waiting > MAX_WAITING:
            self._shed_from(max(reversed(self._lanes.values()), key=lambda lane: len(lane.jobs)))

    async def run(self) -> None:
        while True:
            jobs = [await self._inbox.get()]
            while len(jobs) < BATCH and not self._inbox.empty():
                jobs.append(self._inbox.get_nowait())
            for is_move, group in groupby(jobs, lambda job: isinstance(job.event, Moved)):
                batch = list(group)
                if is_move:
                    await self._finish_before_moving(batch)
                await self._commit(batch)
            for _ in jobs:
                self._inbox.task_done()

    async def drain(self, seconds: float) -> None:
        """Finish what can be finished in time. The engine remembers the rest for the next start."""
        self._is_draining = True
        try:
            async with asyncio.timeout(seconds):
                await self.idle()
        except TimeoutError:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _finish_before_moving(self, moves: list[Job]) -> None:
        """What a chat asked under its old id is answered while its rules are still there."""
        lanes = [lane for move in moves if (lane := self._lanes.get(move.event.chat.id))]
        if lanes:
            await asyncio.wait([lane.worker for lane in lanes], timeout=MOVE_WAIT_SECONDS)

    async def _commit(self, jobs: list[Job]) -> None:
        try:
            wanted = await self._accept([job.event for job in jobs])
        except Exception:
            if len(jobs) == 1:
                self._report_fault(jobs[0])
            else:  # one event that can't be stored must not take the others with it
                for job in jobs:
                    await self._commit([job])
            return
        metrics.EVENTS.labels(self._platform).inc(len(jobs))
        events = {_identity(event): event for event in wanted}
        for job in jobs:
            if event := events.pop(_identity(job.event), None):
                self.answer(event, job.outlet)
            else:
                self._name_if_stranger(job.event.chat)
                self._spawn(job.outlet.close())

    def _name_if_stranger(self, chat: Chat) -> None:
        if not (self._engine.allows(chat) or self._strangers.get(chat.id)):
            self._strangers.put(chat.id, True)
            log.info("Ignoring %s, which is not in CHINWAG_ALLOWED_CHATS.", chat.key)

    async def _accept(self, events: list[Event]) -> list[Event]:
        pauses = backoff()
        while True:
            try:
                wanted = await self._engine.accept(events)
            except ChinwagError as error:
                if self.problem != str(error):
                    log.error("%s New messages wait until then.", error)
                self.problem = str(error)
                await asyncio.sleep(next(pauses))
            else:
                self.problem = None
                return wanted

    async def _work_through(self, chat_id: str) -> None:
        lane = self._lanes[chat_id]
        answered = 0
        try:
            while lane.jobs:
                job = lane.pop_next()
                await self._respond(job)
                self._waiting -= 1
                answered += not self._is_backlog(job.event)
                if answered >= FLOOD and lane.jobs and not self._is_draining:
                    await asyncio.sleep(FLOOD_PAUSE_SECONDS)
        finally:
            del self._lanes[chat_id]

    def _is_backlog(self, event: Event) -> bool:
        """What piled up while the bot was down is no flood."""
        return isinstance(event, Message) and event.sent_at < self._started_at

    async def _respond(self, job: Job) -> None:
        try:
            await job.outlet.open()
            await self._engine.respond(job.event, job.outlet)
        except Exception:
            self._report_fault(job)
        await job.outlet.close()
        metrics.ANSWER_SECONDS.labels(self._platform).observe(time.monotonic() - job.since)

    def _shed_from(self, lane: Lane) -> None:
        if job := lane.pop_excess():
            self._waiting -= 1
            metrics.SHED.labels(self._platform).inc()
            self._spawn(self._skip(job))

    async def _skip(self, job: Job) -> None:
        try:
            await self._engine.skip(job.event)
        except Exception:
            self._report_fault(job)
        await job.outlet.close()

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _report_fault(self, job: Job) -> None:
        metrics.ERRORS.labels(self._platform).inc()
        log.exception("Could not handle an event in %s.", job.event.chat.key)


def _identity(event: Event) -> tuple[type, str, str | None]:
    return type(event), event.chat.id, getattr(event, "id", None)
