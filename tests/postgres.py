"""A PostgreSQL server of our own, on loopback: python -m tests.postgres start|stop FOLDER."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.needs import require

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


class Postgres:
    def __init__(self, folder):
        found = shutil.which("pg_ctl") or max(
            Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
        )
        require(found, "needs PostgreSQL's pg_ctl")
        self.program, self.folder = found, Path(folder)

    def create(self):
        """Make and start the server. Gives its URL."""
        self.folder.mkdir()
        if IS_ROOT:
            shutil.chown(self.folder, "postgres")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.control(
            "initdb",
            "-o",
            "-A trust -U postgres -E UTF8 --locale=C.UTF-8 --no-sync --wal-segsize=1",
        )
        with (self.folder / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
            )
        self.start()
        return f"postgresql://postgres@127.0.0.1:{port}/postgres"

    def start(self):
        self.control("start", "-l", os.devnull)

    def crash(self):
        self.control("stop", "-m", "immediate", check=False)

    def control(self, *arguments, check=True):
        user = {"user": "postgres"} if IS_ROOT else {}  # it will not run as root
        command = [self.program, *arguments, "-D", self.folder]
        return subprocess.run(
            command, check=check, cwd=self.folder, stdout=subprocess.DEVNULL, **user
        )


if __name__ == "__main__":
    server = Postgres(sys.argv[2])
    if sys.argv[1] == "start":
        print(server.create())
    else:
        server.crash()
