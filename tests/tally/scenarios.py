from memclinic.running.child import probe

from tally import steps


def everyday(values):
    probe.record("result", steps.amplify(values))


def kept(values):
    _, copy = steps.remember(values)
    values[:] = 0
    probe.record("result", steps.amplify(copy))


def halved(values):
    probe.record("result", steps.first_half(values))


def lent(values):
    probe.step("passing readings through C")
    probe.record("result", steps.through_c(values))
