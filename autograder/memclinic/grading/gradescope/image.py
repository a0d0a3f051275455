"""The last step of setup.sh, while Gradescope builds the image that every submission starts from."""

import os
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from memclinic import doctor, storage
from memclinic.grading.gradescope import assignment
from memclinic.running.build import builds

PREPARED = Path("source", assignment.FOLDER, "prepared.json")


def prepare(root: Path) -> None:
    _drop_fractions_of_seconds(Path(sys.prefix))
    doctor.warm()
    builds.prepare("torch::nn::Linear")  # the full header, too large to build in 768 MB
    close_copies(root, Path("/"))
    print(doctor.report())


def _drop_fractions_of_seconds(environment: Path) -> None:
    """An image does not keep them, and a compiler with another time would make us build all again."""
    for path in environment.rglob("*"):
        if (time := path.lstat().st_mtime_ns) % 10**9:
            os.utime(path, (time // 10**9,) * 2, follow_symlinks=False)


def close_copies(root: Path, image: Path) -> None:
    """The builder may have left the archive anywhere. Until this is done, no answer runs unsandboxed."""
    ours = (root / "source" / assignment.FOLDER / assignment.RECORD).read_bytes()
    for folder, below, names in os.walk(image):
        below[:] = [name for name in below if os.path.join(folder, name) not in ("/proc", "/sys")]
        for path in (Path(folder, name) for name in names if name.lower().endswith(".zip")):
            with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
                if archive.read(f"{assignment.FOLDER}/{assignment.RECORD}") == ours:
                    path.chmod(0o600)
    storage.save(root / PREPARED)
