"""`pytest --memclinic`. Every pytest run loads this module, so it imports the rest only when asked."""

import os

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("memclinic").addoption(
        "--memclinic",
        action="store_true",
        help="run the tests under the memory guard, and fail each one that misuses memory",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if pipes := os.environ.pop("MEMCLINIC_PYTEST_PIPES", None):
        from memclinic.running.suites.worker import Worker

        config.pluginmanager.register(Worker(config, pipes))
    elif config.getoption("memclinic"):
        from memclinic import platforms
        from memclinic.errors import UnusableInput

        try:
            platforms.require_supported("--memclinic")
        except UnusableInput as error:
            raise pytest.UsageError(str(error)) from None
        from memclinic.running.suites.controller import Controller

        config.pluginmanager.register(Controller(config))
