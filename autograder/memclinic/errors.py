"""The exceptions that the command line turns into a message and exit status 2."""


class UnusableInput(Exception):
    """A file, name or option that the user gave cannot be used. The message says why."""


class RunnerFault(RuntimeError):
    """The machine failed, not the program that it was running."""


class Cancelled(BaseException):
    """Another thread stopped the run. Like an interrupt, it passes through `except Exception`."""


class Unavailable(Exception):
    """A runner gave no result. The message says why, in whole sentences."""

    def __init__(self, message: str, *, lasting: bool = True, passing: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting  # the next request would fare no better
        self.passing = passing  # it may have been a hiccup of the network
