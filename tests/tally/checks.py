import numpy as np
from memclinic.checks.cases.bank import Constant, Project
from memclinic.checks.exercise import Failure

PROJECT = Project(
    "python",
    needs=("compiler",),
    names={"amplify": ("amplify", "boost")},
    constants={"gain": Constant("GAIN = {}", 17, range(2, 5000))},
)


def readings(rng, variant):
    return {"values": rng.integers(1, 99, 1000)}


def is_amplified(seen, count=1000):
    if not np.array_equal(
        seen.array("result"), seen.given["values"][:count] * seen.variant["gain"]
    ):
        raise Failure("The readings are wrong.")


for name in ("everyday", "kept", "lent"):
    PROJECT.scenario(name, readings).check(is_amplified)


@PROJECT.scenario("halved", readings).check
def is_half(seen):
    is_amplified(seen, 500)
