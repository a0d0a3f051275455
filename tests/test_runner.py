"""The runner's HTTP interface, with a real sandbox behind it."""

from classroom import PREVIEW, RIGHT, WRONG
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.checks.remote import wire
from serving import Caller


def test_a_verdict_is_the_one_given_at_home(runner):
    for source in (RIGHT, WRONG, "import os; os.abort()"):
        result = Caller(runner).result(exercise=PREVIEW, source=source, pictures=False)
        home = judge(catalogue.find(PREVIEW), source)
        assert (result["status"], result["points"]) == (home.status, home.points)
        assert result["reason"] == wire.CheckResult.of(home, pictures=False).reason
