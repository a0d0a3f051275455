"""Build products, kept by a hash of what went into them."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memclinic.running.build import inputs

KEPT_FILES = (
    1800  # a program or an object takes three: itself, its inputs and the compiler's output
)
KEPT_TOOLCHAINS = 2  # each takes about 90 MB
IN_USE_SECONDS = 24 * 3600  # another environment's kernel may still be building from it


def root() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MEMCLINIC_CACHE") or base / "memclinic").resolve()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def toolchain_folder(key: str) -> Path:
    """Where one toolchain's shared products go. Those of toolchains long out of use are dropped."""
    folder = root() / key
    with suppress(OSError):  # a sandbox sees it read-only
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        ours = root().glob("[0-9a-f]" * len(key) + "/")
        for old in sorted(ours, key=os.path.getmtime)[:-KEPT_TOOLCHAINS]:
            if time.time() - old.stat().st_mtime > IN_USE_SECONDS:
                shutil.rmtree(old)
    return folder


def ensure(target: Path, make: Callable[[Path], object]) -> Path:
    """Call `make(path)` unless `target` exists. One process builds; a half-made file is never seen."""
    import fcntl  # a runner's client imports this module, and may be on Windows

    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target.with_name(f".{target.name}.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                    make(Path(folder, target.name))
                    Path(folder, target.name).replace(target)
    return target


def recall(key: str, destination: Path) -> str | None:
    """Copy out what was built before, if its inputs are unchanged. Returns the compiler's output."""
    record = root() / "programs" / f"{key}.inputs"
    if not (used := inputs.if_unchanged(record)):
        return None
    product = record.with_name(digest(key, used.digest))
    try:
        log = product.with_suffix(".log").read_text(encoding="utf-8")
        shutil.copy(product, destination)
    except OSError:
        return None
    with suppress(OSError):
        for file in (record, product, product.with_suffix(".log")):
            os.utime(file)
    return log


def remember(key: str, product: Path, used: inputs.Inputs, log: str = "") -> None:
    """Keep a product, and drop the least recently used. A full or read-only cache costs only time."""
    folder = root() / "programs"
    # The name covers the inputs, so two builds at once cannot pair one's record with the other's product.
    name = digest(key, used.digest)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root()) as scratch:
            Path(shutil.copy(product, scratch)).replace(folder / name)
            Path(scratch, "log").write_text(log, encoding="utf-8", errors="replace")
            Path(scratch, "log").replace(folder / f"{name}.log")
        inputs.save(used, folder / f"{key}.inputs")
        if (
            len(os.listdir(folder)) > KEPT_FILES
        ):  # a tenth goes at once, so that few builds pay for it
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[: -KEPT_FILES * 9 // 10]:
                old.unlink()
