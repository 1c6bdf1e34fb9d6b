"""Runs over files: what they tell, and Ctrl-C."""

from __future__ import annotations

import ctypes
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Callable

from . import _library


@dataclass(frozen=True)
class Summary:
    """What a run over files has to tell besides its records."""

    sources: tuple[str, ...]
    """The files, by the records' `source`."""
    frames: int
    seconds: float
    checksum: int
    problems: tuple[str, ...]
    hints: tuple[str, ...]
    profile: str | None
    """The table, with `profile=True`."""


class FileRun:
    """Listens to one run."""

    def __init__(self) -> None:
        self.records = bytearray()
        self._problems: list[str] = []
        self._hints: list[str] = []
        self._stop = ctypes.c_long(0)
        self._failure: MemoryError | None = None

    def _keep(self, _context: None, results: Any) -> None:
        batch = results.contents
        try:
            if not self._failure:
                self.records += ctypes.string_at(batch.records, batch.count * batch.record_size)
        except MemoryError as error:  # ctypes would print it and go on
            self._failure, self._stop.value = error, 1

    def run(self, call: Callable[[_library.Listener], None]) -> None:
        """Calls the library on another thread, since only the main one hears Ctrl-C."""
        listener = _library.Listener(
            size=ctypes.sizeof(_library.Listener),
            on_results=_library.OnResults(self._keep),
            on_problem=_library.OnMessage(lambda _, message: self._problems.append(_library.text(message))),
            on_hint=_library.OnMessage(lambda _, message: self._hints.append(_library.text(message))),
            stop=ctypes.pointer(self._stop),
        )
        with ThreadPoolExecutor(1) as worker:
            try:
                worker.submit(call, listener).result()
            finally:
                self._stop.value = 1
                if self._failure:
                    raise self._failure

    def summary(self, summary: _library.Summary) -> Summary:
        return Summary(
            sources=tuple(map(_library.text, summary.sources[: summary.source_count])),
            frames=summary.frames,
            seconds=summary.seconds,
            checksum=summary.checksum,
            problems=tuple(self._problems),
            hints=tuple(self._hints),
            profile=summary.profile and _library.text(summary.profile),
        )
