"""Judges in Gradescope's container, where an answer can be kept from the course's secrets there."""

import os
import re
from dataclasses import replace
from pathlib import Path

from memclinic import doctor, resources
from memclinic.grading import worker
from memclinic.grading.gradescope.image import PREPARED
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.stations import Isolation
from memclinic.running import concealed, machine
from memclinic.running.build import cache as store
from memclinic.running.programs import TIMEOUTS
from memclinic.running.sandbox import account, box

ROOMY_BYTES = 2000 << 20
MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
TOO_SMALL = "The container has too little memory for this answer. Its settings should give it 2 GB."


class Container:
    def __init__(self, root: Path) -> None:
        self._account: account.Account | None = None
        self._isolation = Isolation(True, tuple(_secrets(root)))
        self._is_small = _memory() < ROOMY_BYTES
        self.obstacle, self.method = box.obstacle(self._isolation.hidden), "in the sandbox"
        if self.obstacle:
            self.method = "as a user with no rights"
            if cause := self._use_an_account(root):
                self.obstacle += f" Nor can an answer be run as another user: {cause}"
            else:
                self.obstacle = None

    def _use_an_account(self, root: Path) -> str | None:
        is_prepared = (root / PREPARED).exists() and resources.PACKAGE.is_relative_to(root)
        if os.geteuid() or not is_prepared:
            return "that needs root, and setup.sh to have run."
        secrets = [*_secrets(root), *concealed.in_package(), resources.NOTEBOOKS, resources.DOCS]
        secrets = [path for path in secrets if path.exists() and path != resources.ROOT]
        secrets += store.root().glob("own")
        for path in secrets:
            path.chmod(path.stat().st_mode & 0o700)
        for folder in (root, root / "source"):
            folder.chmod(0o755)
        self._account = account.Account()
        self._isolation = replace(self._isolation, sandboxed=False, instead=self._account.run)
        return self._account.obstacle(secrets, [root, root / "source", resources.PACKAGE])

    def judge(self, job: Job) -> Outcome:
        needs = doctor.needs_for(job.posed())
        if missing := machine.first_unmet(needs):
            return Outcome("not_run", f"The container lacks {missing.detail}.")
        if self.obstacle:
            return Outcome("not_run", "The container cannot run it safely.", "", "", self.obstacle)
        if self._is_small and (job.owner or "tensorrt" in needs):  # a case, or a builder, fills it
            return Outcome("not_run", TOO_SMALL)
        kills = _out_of_memory_kills()
        outcome = worker.work(job, self._isolation)
        # Short of memory, a container drops PyTorch's pages and reads them again, which takes long.
        starved = kills != _out_of_memory_kills() or self._is_small and outcome.reason in TIMEOUTS
        if outcome.status == "failed" and starved:
            return Outcome("not_run", TOO_SMALL, confidential=outcome.message)
        return outcome

    def close(self) -> None:
        if self._account:
            self._account.end_its_processes()


def _secrets(root: Path) -> list[Path]:
    """All that Gradescope and the archive have put in the container, but the package."""
    paths = [*root.iterdir(), *(root / "source").iterdir()]
    return [path for path in paths if path not in (root / "source", root / "source" / "lib")]


def _memory() -> float:
    texts = [path.read_text().strip() for path in map(Path, MEMORY_LIMITS) if path.exists()]
    return min(map(int, filter(str.isdigit, texts)), default=float("inf"))


def _out_of_memory_kills() -> list[str]:
    """Of the whole host, so a neighbour's may make a failure not run. It never makes a pass."""
    return re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())
