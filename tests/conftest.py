import pytest
from hypothesis import settings

import camerawork as cw
from camerawork.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny():
    return cw.load_pipeline("tiny", device="cpu")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder. Returns its output or, for status 2, its message."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            actual = 0
        except SystemExit as stop:
            actual = stop.code
        printed = capsys.readouterr()
        assert actual == status, printed.err
        if status:
            assert printed.err.count("camerawork: ") == 1
        return printed.err if status else printed.out

    return run
