import subprocess
import sys


def test_the_server_starts_without_the_libraries_that_are_slow_to_load():
    code = "import sys, alloyloop.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"scipy", "sklearn", "pandas", "httpx", "dbos"}.isdisjoint(loaded)
