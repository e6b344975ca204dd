"""Runs a job on each partition: here, one at a time, or on the workers of a Dask scheduler."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from perception.errors import InputError
from perception.extras import extra

Partition = TypeVar("Partition")
Result = TypeVar("Result")
WAIT_SECONDS = 15


@dataclass(frozen=True)
class Scheduler:
    """Where jobs run. Workers read and write the workspace themselves, so only jobs and results travel."""

    root: Path
    address: str | None = None

    def map(self, job: Callable[[Partition], Result], partitions: Sequence[Partition]) -> Iterator[Result]:
        """The results, in order. A partition whose worker dies is run again, so a job must bear repeating."""
        return map(job, partitions) if self.address is None else self._on_dask(job, partitions)

    def _on_dask(self, job: Callable[[Partition], Result], partitions: Sequence[Partition]) -> Iterator[Result]:
        with extra("dask", "--scheduler"):
            import distributed
        dask: Any = distributed
        try:
            client = dask.Client(self.address, timeout=WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            message = (
                f"no Dask scheduler answers at {self.address}. Give the address that it prints, as tcp://HOST:8786."
            )
            raise InputError(message) from None
        with client:
            self._check_workers(client)
            # One copy for each worker, with what it caches. As the result of a task, it is made again if it is lost.
            shared = client.submit(partial(_itself, job), pure=False)
            futures = client.map(_attempt, partitions, job=shared, pure=False)[::-1]
            while futures:
                try:
                    result = futures.pop().result()
                except (dask.KilledWorker, dask.client.FutureCancelledError):
                    message = "the scheduler stopped, or a home's workers kept dying. See their logs and memory limits."
                    raise InputError(message) from None
                if isinstance(result, InputError):
                    raise result
                yield result

    def _check_workers(self, client: Any) -> None:
        """Raises `InputError` unless there are workers, and all have this release and see the workspace."""
        from importlib.metadata import version

        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"the scheduler has no worker. Start one with: dask worker {self.address}") from None
        release = version("activity-kb")
        installed = client.run(version, "activity-kb", on_error="return")
        if any(theirs != release for theirs in installed.values()):
            raise InputError(f"a worker lacks activity-kb {release}. Install that for the scheduler and every worker.")
        if False in client.run((self.root / "kb.toml").is_file, on_error="ignore").values():
            raise InputError(f"a worker cannot see {self.root}. Keep the workspace at one path on a shared disk.")


def _itself(job: Result) -> Result:
    return job


def _attempt(partition: Partition, job: Callable[[Partition], Result]) -> Result | InputError:
    """The job's result, or its `InputError`, which if raised would put private rows in the workers' logs."""
    try:
        return job(partition)
    except InputError as error:
        return error
