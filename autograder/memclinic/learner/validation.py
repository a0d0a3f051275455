"""The settings that nbgrader's Validate needs, wherever the lessons are."""

SECONDS = 600  # it allows a cell 30, and the first C++ cell on a machine builds headers
# Validate knows only passed and failed. Its words for a success are fixed, and these are not.
FAILED = (
    "VALIDATION FAILED ON {num_failed} CELL(S), counting checks that were not run. A cell whose "
    "error is NotRun has neither passed nor failed, because this machine could not check it. "
    "Any other cell below will cost you points."
)
VALIDATE_CONFIG = f"""\
c = get_config()  # noqa: F821
c.Execute.timeout = {SECONDS}
c.Validator.failed_warning = "{FAILED}"
"""
