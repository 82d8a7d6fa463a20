import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Test workers share the cores, and BLAS threads that wait for one another would take three times as long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and measured paths, which are not part of the project."""
    folder = os.environ.get("ANTINOISE_DATA")
    if not folder:
        pytest.skip("set ANTINOISE_DATA to the folder of real recordings and measured paths")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, in an empty folder. Checks the exit status unless told not to."""
    from antinoise.cli.app import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, check=True):
        monkeypatch.setattr(sys, "argv", ["antinoise", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        logging.getLogger("antinoise").handlers.clear()  # they write to this capture
        out, err = capsys.readouterr()
        status = stop.value.code or 0
        if isinstance(status, str):
            status, err = 1, f"{err}{status}\n"
        assert not check or status == 0, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    return run
