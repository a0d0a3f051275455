def shrink(events, replay):
    failure, log, before = replay(events), list(events), None
    while log != before:
        before = list(log)
        for power in reversed(range(len(log).bit_length())):
            for start in reversed(range(0, len(log), 2**power)):
                if replay(log[:start] + log[start + 2**power :]) == failure:
                    del log[start : start + 2**power]
    return log
