"""The library's errors as exceptions."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray


class PipelineError(Exception):
    """The base of this package's exceptions."""

    results: NDArray[Any] | None = None
    """After a run over files, the records of what could be measured."""


class UsageError(PipelineError, ValueError):
    """A wrong option or argument."""


class InputError(PipelineError, OSError):
    """An input could not be read."""


class OutputError(PipelineError, OSError):
    """An output could not be written."""


class OutOfMemoryError(PipelineError, MemoryError):
    """Too little host, pinned or GPU memory."""


class DeviceError(PipelineError, RuntimeError):
    """The GPU or its driver is missing or has failed."""


def error_for(code: int, message: str) -> PipelineError:
    kinds = {1: UsageError, 2: InputError, 3: OutputError, 4: OutOfMemoryError, 5: DeviceError}
    return kinds.get(code, PipelineError)(message)
