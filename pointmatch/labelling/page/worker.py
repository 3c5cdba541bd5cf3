"""A process for slow jobs, so that the page stays quick and outlives their faults."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

from pointmatch.errors import InputError, message_of


class Stopped(Exception):
    """The job was ended on purpose."""


class Worker:
    """It runs one job at a time, and keeps its imports for the next."""

    def __init__(self) -> None:
        self._turn, self._stopped, self._closed = Lock(), False, False
        self.process: Any = None

    def run(self, job: Callable[..., Any], *args: Any, on_report: Any = None) -> Any:
        """With `on_report`, the job gets a last argument by which to call that."""
        with self._turn:
            if self._closed:
                raise Stopped
            self._stopped = False
            if self.process is None or not self.process.is_alive():
                self._start()
            with suppress(EOFError, OSError):
                self._pipe.send((job, args, on_report is not None))
                while (message := self._pipe.recv())[0] == "report":
                    on_report(*message[1])
                if message[0] == "error":
                    raise InputError(message[1])
                return message[1]
            self.process.join()
            if self._stopped:
                raise Stopped
            status = self.process.exitcode
            raise InputError(f"The process died with status {status}. Is there enough memory?")

    def stop(self) -> None:
        self._stopped = True
        if self.process is not None:
            self.process.kill()
            self.process.join()

    def close(self) -> None:
        self._closed = True
        self.stop()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self.process = process


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # the cores are shared
    multiprocessing.current_process().daemon = False  # or else loaders could have no processes
    Thread(target=_end_with_parent, daemon=True).start()

    def report(*values: Any) -> None:
        pipe.send(("report", values))

    with suppress(EOFError, OSError):
        while True:
            job, args, reports = pipe.recv()
            try:
                outcome = "result", job(*args, report) if reports else job(*args)
            except Exception as error:
                outcome = "error", cause_of(error)
            pipe.send(outcome)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def cause_of(error: Exception) -> str:
    """For the page. What is not the user's to mend also goes to the terminal, in full."""
    if isinstance(error, InputError | OSError | MemoryError):
        return message_of(error)
    traceback.print_exception(error)
    return f"{type(error).__name__}: {error}"


class Task:
    """Work on a thread, one piece at a time. How it stands is read from here."""

    def __init__(self) -> None:
        self.error: str | None = None
        self._busy = Lock()

    @property
    def running(self) -> bool:
        return self._busy.locked()

    def start(self, work: Callable[[], object]) -> bool:
        """Unless it is running."""

        def attempt() -> None:
            try:
                work()
            except Stopped:
                pass
            except Exception as error:
                self.error = cause_of(error)
            finally:
                self._busy.release()

        if started := self._busy.acquire(blocking=False):
            self.error = None
            Thread(target=attempt, daemon=True).start()
        return started
