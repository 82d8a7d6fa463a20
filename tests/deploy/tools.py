"""The outside programs that these tests need."""

import os
import shutil

import pytest


def missing(reason):
    """Skip, except in CI, where everything must be installed."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need(program):
    if not shutil.which(program):
        missing(f"{program} is not installed")
    return program
