"""Wall time from uploading a real 441-pattern wafer to its map, through a running server."""

import tempfile
import time
from pathlib import Path

from tests.needs import SHARED
from tests.running import RunningLab

GLASS = SHARED / "data" / "glass"
OUT = Path(__file__).parent / "out" / "wafer.txt"


def upload_to_map(lab: RunningLab, archive: Path) -> str:
    table = GLASS / "wafers" / f"{archive.stem}.csv"
    files = {"file": (archive.name, archive.read_bytes()), "positions": table.read_bytes()}
    wafer = lab.post("/samples", {"name": archive.stem})["id"]
    began = time.perf_counter()
    job = lab.post(f"/wafers/{wafer}/patterns", files=files, data={"axis": "q"})
    fitted = lab.get(f"/jobs/{job['id']}", wait=120)["result"]["fitted"]
    done = time.perf_counter()
    lab.html(f"/wafers/{wafer}")
    shown = time.perf_counter()
    return f"{archive.stem:10} {fitted} spots {shown - began:5.1f} s (page {shown - done:.2f} s)"


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningLab(f"sqlite:///{folder}/lab.sqlite3", Path(folder)) as lab,
    ):
        lines = [upload_to_map(lab, path) for path in sorted((GLASS / "patterns").glob("*.zip"))]
    OUT.parent.mkdir(exist_ok=True)
    OUT.write_text("\n".join(lines), encoding="utf-8")
    print(*lines, sep="\n")
