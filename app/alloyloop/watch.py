"""Send a folder's new files to a server's inbox. Runs on instrument PCs, so it imports little."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from alloyloop.client.connection import TokenRefused
from alloyloop.client.lab import Lab
from alloyloop.errors import Refusal
from alloyloop.folders import explain
from alloyloop.suffixes import FRAME_SUFFIXES, SCAN_SUFFIXES, TABLE_SUFFIXES

log = logging.getLogger("alloyloop.watch")

MAX_BYTES = 200_000_000
_MAX_PAUSE_S = 60

Stamp = tuple[str, int, int]  # a file's path within the folder, its size and its time of change


class Ledger:
    """The files that the server has answered for, a line each.

    A line is written after the answer, so a crash can only repeat an upload, which the server
    recognises.
    """

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self._path = path
        self._lines = set(path.read_text("ascii", "replace").splitlines())

    def __contains__(self, stamp: Stamp) -> bool:
        return json.dumps(stamp) in self._lines

    def add(self, stamp: Stamp) -> None:
        self._lines.add(json.dumps(stamp))
        with self._path.open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps(stamp)}")  # starts afresh after a line that a crash cut


def ledger_path(folder: Path, url: str) -> Path:
    """Outside the folder, which is the instrument's and may be read-only."""
    key = hashlib.sha256(os.fsencode(f"{folder.resolve()} {url.rstrip('/')}")).hexdigest()[:16]
    return Path.home() / ".alloyloop" / f"watch-{key}.jsonl"


@dataclass
class Watcher:
    folder: Path
    lab: Lab
    ledger: Ledger
    settle_s: float = 10
    clock: Callable[[], float] = time.monotonic
    _due: dict[Stamp, float] = field(default_factory=dict)
    _failures: dict[Stamp, int] = field(default_factory=dict)

    def run(self) -> None:
        log.info("Watching %s", self.folder)
        while True:
            self.sweep()
            time.sleep(min(2, max(0.1, self.settle_s / 4)))

    def sweep(self) -> None:
        """Send each file that has not changed for `settle_s`, by this PC's own clock."""
        settled_at = self.clock() + self.settle_s
        waiting = (stamp for stamp in self._stamps() if stamp not in self.ledger)
        self._due = {stamp: self._due.get(stamp, settled_at) for stamp in waiting}
        for stamp in sorted(self._due, key=lambda s: (not s[0].lower().endswith(".poni"), s[2])):
            if self._due[stamp] > self.clock():
                continue
            try:
                self._send(stamp)
            except TokenRefused:
                raise
            except (OSError, ValueError, Refusal) as error:
                failures = self._failures[stamp] = self._failures.get(stamp, 0) + 1
                pause_s = min(_MAX_PAUSE_S, 2 ** (failures - 1))
                self._due[stamp] = self.clock() + pause_s
                cause = explain(error) if isinstance(error, OSError) else error
                log.warning("%s: not sent. %s Trying again in %d s.", stamp[0], cause, pause_s)
                if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
                    self._due = {s: max(due, self._due[stamp]) for s, due in self._due.items()}

    def _stamps(self) -> Iterator[Stamp]:
        """Images count only beside or below a .poni file. Elsewhere they may be any picture."""
        calibrated: set[Path] = set()
        for folder, subfolders, names in os.walk(self.folder):
            suffixes = TABLE_SUFFIXES | SCAN_SUFFIXES | {".poni"}
            if Path(folder).parent in calibrated or any(n.lower().endswith(".poni") for n in names):
                calibrated.add(Path(folder))
                suffixes |= FRAME_SUFFIXES
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            for path in (Path(folder, name) for name in names if not name.startswith((".", "~"))):
                if path.suffix.lower() in suffixes:
                    stamp = self._stamp(path)
                    if stamp and stamp[1]:
                        yield stamp

    def _stamp(self, path: Path) -> Stamp | None:
        try:
            status = path.stat()
        except OSError:  # moved away since it was listed
            return None
        return path.relative_to(self.folder).as_posix(), status.st_size, status.st_mtime_ns

    def _send(self, stamp: Stamp) -> None:
        name, size, _ = stamp
        if size > MAX_BYTES:
            log.error("%s: not sent, since it is over %d MB.", name, MAX_BYTES // 10**6)
            self.ledger.add(stamp)
            return
        content = (self.folder / name).read_bytes()
        if self._stamp(self.folder / name) != stamp:
            return
        printable = name.encode("utf-8", "replace").decode()
        answer = self.lab.send_to_inbox(printable, content)
        if answer.sha256 != hashlib.sha256(content).hexdigest():
            raise Refusal("The server's answer is not for this file.")
        self.ledger.add(stamp)
        log.info("%s: %s", name, answer.message)
