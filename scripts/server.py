"""A server process on loopback that never outlives the process that started it."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

LOOPBACK = "127.0.0.1"
REPOSITORY = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 180
# Below the range of outgoing connections, which could take the port of a stopped server.
PORTS = range(15000, 32000)
# Standard input closes when the parent dies, however it dies. The server's group then goes too.
WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&- </dev/null'


class ServerError(Exception):
    """A program is missing, or its server did not come up."""


def find_program(name: str) -> str | None:
    """Look beside this Python, then in the folder that `make tools` fills, then on PATH."""
    folders = [Path(sys.executable).parent, REPOSITORY / ".tools" / "bin", *os.get_exec_path()]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_ports(count: int) -> list[int]:
    """Drawn without the seeded generator, so that parallel test workers get different ones."""
    ports: set[int] = set()
    while len(ports) < count:
        if is_free(port := secrets.choice(PORTS)):
            ports.add(port)
    return list(ports)


def answers(port: int, path: str) -> bool:
    """Whether an HTTP request on loopback succeeds."""
    connection = HTTPConnection(LOOPBACK, port, timeout=10)
    try:
        connection.request("GET", path)
        return connection.getresponse().status < 300
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


@dataclass
class Server:
    """Its port and its data, in `folder`, stay the same from one start to the next."""

    command: Sequence[str]
    port: int
    folder: Path
    is_ready: Callable[[], bool]
    environment: Mapping[str, str] = field(default_factory=dict)
    leftovers: Sequence[Path] = ()  # files that it leaves outside its folder when killed
    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    def start(self) -> None:
        """Return once the server answers. Does nothing if it is running."""
        if self._process is not None:
            return
        name, *arguments = self.command
        if (program := find_program(name)) is None:
            raise ServerError(f"{name} is not installed. Run `make tools`.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", WATCHDOG, "sh", program, *arguments],
                cwd=self.folder,
                env={**os.environ, **self.environment},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                ending = self.log.read_text(errors="replace")[-2000:]
                raise ServerError(f"{name} did not start. The end of {self.log}:\n{ending}")
            time.sleep(0.2)

    def stop(self) -> None:
        """Kill the server, as a crash would. What it has confirmed is already in its files."""
        if self._process is None:
            return
        self._signal(signal.SIGKILL)
        self._process.communicate()
        self._process = None
        for path in self.leftovers:
            path.unlink(missing_ok=True)
        # A worker process may hold the port for a moment longer than its parent.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_free(self.port) and time.monotonic() < deadline:
            time.sleep(0.05)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """An outage: connections are refused inside the block."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """A hang: connections open inside the block, but get no answer."""
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number: signal.Signals) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
