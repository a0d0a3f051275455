# fails: leaves_nothing_to_remove
def without_runs(events, length, still_fails):
    """One pass over the log, which tries to remove `length` events at a time."""
    start = 0
    while start < len(events):
        shorter = events[:start] + events[start + length :]
        if still_fails(shorter):
            events = shorter
        else:
            start = start + length
    return events


def shrink(events, replay):
    failure = replay(events)
    length = len(events)
    while True:
        length = max(length // 2, 1)
        shorter = without_runs(events, length, lambda log: replay(log) == failure)
        if length == 1:
            return shorter
        events = shorter
