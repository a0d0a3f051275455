"""Has a guarded worker run each test, and fails the test during which something was found."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import pytest

from memclinic.errors import RunnerFault, UnusableInput
from memclinic.running import machine
from memclinic.running.commands import environment, rendering, stories
from memclinic.running.commands.events import Listener
from memclinic.running.commands.findings import Finding
from memclinic.running.suites.process import WorkerProcess


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        if config.getoption("usepdb", False) or config.getoption("trace", False):
            raise pytest.UsageError(
                "--memclinic runs the tests in another process, where a debugger cannot follow."
            )
        self.config = config
        self.folder = tempfile.TemporaryDirectory(prefix="memclinic-")
        config.add_cleanup(self.folder.cleanup)
        self.listener = Listener(Path(self.folder.name, "events"))
        self.listener.path.touch()
        try:
            if missing := machine.lacking(["compiler"]):
                raise UnusableInput(missing)
            self.variables, self.notes = environment.prepare(self.listener.path, True, True)
        except (UnusableInput, RunnerFault) as error:
            raise pytest.UsageError(f"--memclinic: {error}") from None
        self.worker: WorkerProcess | None = None
        self.outside_tests: list[Finding] = []
        self.from_xdist: list[str] = []
        self.xdist_failed = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        worker = self.worker or self._start_worker()
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        worker.ask(item.nodeid, nextitem.nodeid if nextitem else None)
        replies = list(worker.replies())
        status = None if replies and "done" in replies[-1] else self._finish_worker()
        problems = [rendering.as_text(finding) for finding in self._findings()]
        reports = [self._report(reply["report"]) for reply in replies if "report" in reply]
        for reply in replies:
            if "exit" in reply:
                pytest.exit(*reply["exit"])
            if "warning" in reply:
                self._warn(item, *reply["warning"])
        if not problems and status is not None:
            problems = [f"The process ended during this test, with status {status}."]
        if not problems and not reports:
            problems = [
                "The guarded process collected no test of this name. Do the tests' names vary between runs?"
            ]
        for report in _failed(item, reports, problems) if problems else reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.worker:
            self._finish_worker()
        self.outside_tests += self._findings()
        if (self.outside_tests or self.xdist_failed) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if hasattr(self.config, "workeroutput"):  # under xdist, this process has no terminal
            self.config.workeroutput["memclinic"] = self._summary(), bool(self.outside_tests)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        texts, failed = getattr(node, "workeroutput", {}).get("memclinic", ((), False))
        self.from_xdist += texts
        self.xdist_failed |= failed

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if texts := dict.fromkeys(self._summary()):
            terminalreporter.section("memclinic, outside the tests")
            terminalreporter.line("\n".join(texts))

    def _summary(self) -> list[str]:
        items: list[Finding | str] = [*self.outside_tests, *self.notes]
        return [*map(rendering.as_text, items), *self.from_xdist]

    def _start_worker(self) -> WorkerProcess:
        invoked = self.config.invocation_params
        alone = ["-n0"] if hasattr(self.config.option, "numprocesses") else []
        arguments = [*map(str, invoked.args)]
        options_end = arguments.index("--") if "--" in arguments else len(arguments)
        arguments[options_end:options_end] = alone
        self.worker = worker = WorkerProcess(arguments, invoked.dir, self.variables)
        is_ready = any("done" in reply for reply in worker.replies())
        self.outside_tests += self._findings()
        if not is_ready:
            status = self._finish_worker()
            said = "\n".join(self._summary())
            pytest.exit(
                f"The guarded process ended, with status {status}, while it collected the tests.\n{said}",
                1,
            )
        return worker

    def _finish_worker(self) -> int:
        assert self.worker
        worker, self.worker = self.worker, None
        return worker.finish()

    def _findings(self) -> list[Finding]:
        news = list(self.listener.news())
        self.listener.forget()
        self.notes += [item for item in news if isinstance(item, str)]
        return [item for item in news if isinstance(item, Finding) and item.fails_the_run]

    def _report(self, data: dict[str, Any]) -> pytest.TestReport:
        report = self.config.hook.pytest_report_from_serializable(config=self.config, data=data)
        if isinstance(report.longrepr, list):  # a skip's tuple, after JSON
            report.longrepr = tuple(report.longrepr)
        crash = getattr(report.longrepr, "reprcrash", None)
        if report.failed and crash and (causes := stories.usual_causes(crash.message)):
            report.sections.append(("memclinic explain", "\n".join(causes)))
        return report

    def _warn(self, item: pytest.Item, category: str, text: str, file: str, line: int) -> None:
        kind = type(category, (Warning,), {})
        message = warnings.WarningMessage(kind(text), kind, file, line)
        item.ihook.pytest_warning_recorded.call_historic(
            kwargs={
                "warning_message": message,
                "when": "runtest",
                "nodeid": item.nodeid,
                "location": None,
            }
        )


def _failed(
    item: pytest.Item, reports: list[pytest.TestReport], problems: list[str]
) -> list[pytest.TestReport]:
    """The test's reports, with the call's replaced by a failure."""
    by_phase: dict[Any, pytest.TestReport] = {report.when: report for report in reports}
    keywords: dict[str, Any] = dict.fromkeys(item.keywords, 1)
    for phase in ("setup", "teardown"):
        by_phase.setdefault(
            phase, pytest.TestReport(item.nodeid, item.location, keywords, "passed", None, phase)
        )
    failure = pytest.TestReport(
        item.nodeid, item.location, keywords, "failed", "\n\n".join(problems), "call"
    )
    if call := by_phase.get("call"):
        failure.duration, failure.sections = call.duration, list(call.sections)
        if call.failed:
            failure.sections.insert(0, ("The test's own failure", call.longreprtext))
    return [by_phase["setup"], failure, by_phase["teardown"]]
