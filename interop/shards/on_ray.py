"""Running jobs on Ray, which runs one again if its worker dies."""

import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar
from urllib.parse import urlsplit

from interop.errors import InteropError
from interop.records.table import Progress
from interop.shards.jobs import Job
from interop.shards.recipe import Opened

Settings = Mapping[str, str | None]

LOOPBACK = "127.0.0.1"
KEPT_LOCAL = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or else it trades loopback for a public address.
    # Without statistics it still asks the clouds' metadata addresses where it runs, and a cluster
    # reports that statistics are off. A proxy at a closed port stops both.
    **dict.fromkeys(["http_proxy", "https_proxy"], f"http://{LOOPBACK}:1"),
    "no_proxy": f"{LOOPBACK},localhost",
}
"""The environment in which an instance of Ray reaches nothing but this machine."""
_RETRIES = 5


@dataclass
class OnRay:
    """In the caller's own session, if there is one. Nothing starts until there is a job."""

    spreads: ClassVar[bool] = True
    address: str | None
    workers: int | None
    progress: Progress | None
    _has_session: bool = False
    _displaced: Settings = field(default_factory=dict)

    def run(self, jobs: Sequence[Job], opened: Mapping[str, Opened]) -> None:
        if not jobs:
            return
        self._connect()
        import ray

        remote = ray.remote(max_retries=_RETRIES)(_attempt)
        pending = [remote.remote(job, self._displaced) for job in jobs]
        try:
            while pending:
                (done,), pending = ray.wait(pending)
                if isinstance(result := ray.get(done), Exception):
                    raise result
                if self.progress:
                    self.progress(result, 1 - len(pending) / len(jobs))
        except ray.exceptions.RayError as error:
            raise InteropError(f"Ray gave up a job; run again to resume. {error}") from error
        finally:
            for task in pending:
                ray.cancel(task, force=True)
            ray.wait(pending, num_returns=len(pending), timeout=30)

    def close(self) -> None:
        if self._has_session:
            import ray

            ray.shutdown()

    def _connect(self) -> None:
        displaced = _set_environment({} if self.address else KEPT_LOCAL)
        try:
            import ray

            if ray.is_initialized():
                return
            own = {
                "num_cpus": self.workers,
                "include_dashboard": False,
                "_node_ip_address": LOOPBACK,
            }
            if self.address:
                _knock(self.address)
            quiet = {"logging_level": "error", "log_to_driver": False}
            ray.init(self.address or "local", **quiet, **({} if self.address else own))
            self._has_session, self._displaced = True, displaced
        except (OSError, RuntimeError, ValueError) as error:
            raise InteropError(
                f"cannot reach Ray at {self.address or LOOPBACK}: {error}"
            ) from error
        finally:
            _set_environment(displaced)


def _knock(address: str) -> None:
    """Ray would keep trying a wrong address for a quarter of an hour."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if parts.hostname and parts.port:
        socket.create_connection((parts.hostname, parts.port), timeout=20).close()


def _set_environment(settings: Settings) -> Settings:
    """Returns what undoes it."""
    before = {name: os.environ.pop(name, None) for name in settings}
    os.environ.update({name: value for name, value in settings.items() if value is not None})
    return before


def _attempt(job: Job, environment: Settings) -> int | InteropError | OSError:
    """An error is returned, since Ray would wrap a raised one in its traceback."""
    _set_environment(environment)
    try:
        return job.run()
    except (InteropError, OSError) as error:
        return error
