"""The parts of this package and of its checkout that no answer may see."""

from pathlib import Path

from memclinic import resources

# Any other folder of the package is concealed, so a new one is too.
SHOWN = ("cli", "cuda", "memory", "running", "templates", "__pycache__")
IN_A_CHECKOUT = ("solutions", "notebooks", "docs", "tests", "benchmarks", ".git")


def in_package() -> list[Path]:
    """In a wheel, this includes the folder that holds `resources.DATA`, which is shown all the same."""
    folders = (path for path in resources.PACKAGE.iterdir() if path.is_dir())
    return sorted(path for path in folders if path.name not in SHOWN)


def folders() -> list[Path]:
    return [*in_package(), *(resources.ROOT / name for name in IN_A_CHECKOUT)]
