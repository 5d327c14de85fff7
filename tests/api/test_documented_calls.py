import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.needs import require
from tests.running import ROOT

WITH_POWERSHELL = pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell 7")
RUNNERS = {
    "sh": ["sh", "-e"],
    "python": [sys.executable],
    "powershell": ["pwsh", "-NoProfile", "-File"],
}


@pytest.mark.parametrize(
    "language", ["sh", "python", pytest.param("powershell", marks=WITH_POWERSHELL)]
)
def test_the_documented_script_works_and_is_safe_to_run_twice(language, server, tmp_path):
    if language == "sh":
        require(shutil.which("sh") and shutil.which("curl"), "needs sh and curl")
    page = (ROOT / "docs/rest.md").read_text("utf-8")
    [script] = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    (file := tmp_path / "example.ps1").write_text(script)  # only PowerShell minds the ending
    token = server.token("operator")["Authorization"].split()[1]
    names = {"ALLOYLOOP_URL": server.url, "ALLOYLOOP_TOKEN": token, "NO_PROXY": "127.0.0.1"}
    for _ in range(2):
        subprocess.run([*RUNNERS[language], file], cwd=tmp_path, env=os.environ | names, check=True)
    assert server.get("/samples")["total"] == 1
    assert [one["name"] for one in server.get("/samples/1")["measurements"]] == ["WDS", "thickness"]
    exported = (tmp_path / "samples.csv").read_text("utf-8")
    assert re.search(r"AL-000001,S-014,.*52\.3,47\.9,.*120", exported)
