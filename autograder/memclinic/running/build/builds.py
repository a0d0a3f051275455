"""What every build shares: flags, precompiled headers, the guard and the support objects."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from memclinic.errors import RunnerFault
from memclinic.resources import PACKAGE
from memclinic.running import toolchain
from memclinic.running.build import cache as store
from memclinic.running.build import inputs, nodiscard
from memclinic.running.supervision.processes import MB, Ending, Limits, run_command

NATIVE = PACKAGE / "running" / "native"
LIMITS = Limits(seconds=600, memory_bytes=8000 * MB, file_bytes=None, stdin=os.devnull)
WRAPPED = ["_ZN2at11TensorMaker11make_tensorEv", "_ZN2at5printERSoRKNS_6TensorEl"]
WRAPPED_OPENCV = ["_ZN2cv3MatC1EiiiPvm", "_ZN2cv3MatC1ENS_5Size_IiEEiPvm"]
WRAPPED_CUDA = ["cudaMalloc", "cudaFree", "main"]
# Whatever <torch/torch.h> offers beyond light.h, and sources whose other files we cannot see.
BEYOND_TENSORS = re.compile(
    r"torch::(nn|jit|optim|data|autograd|serialize|save|load|pickle|fft|special|nested|sparse"
    r"|enumtype|profiler|mps|xpu|OrderedDict|ExpandingArray|Library)|TORCH_LIBRARY|RecordFunction|namespace\s+(\w+\s*=\s*)?torch\b"
    r'|#\s*include\s*("|<torch/(?!(torch|script|types|cuda|version)\.h))'
)
COMMENTS = re.compile(r"//[^\n]*|/\*(?:(?!/\*(?!/)).)*?\*/", re.S)
# Variables that change what a compiler reads, and those that change only one program.
HEADER_PATHS = ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"]
COMPILER_SETTINGS = ["COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS"]
PROGRAM_SETTINGS = [
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
]


Announce = Callable[[str], None]  # told before a slow, one-time step


def on_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def uses_cuda(source: str) -> bool:
    return "cuda" in COMMENTS.sub("", source).lower()


def uses_opencv(source: str) -> bool:
    return bool(re.search(r"opencv2/|\bcv::", COMMENTS.sub("", source)))


def _system(includes: Iterable[Path]) -> list[str]:
    return [word for folder in includes for word in ("-isystem", str(folder))]


@cache
def flags() -> tuple[str, ...]:
    words = [
        "-std=c++20",
        "-O0",
        "-gdwarf-4",
        "-g1",  # line numbers only; it must come second, or clang emits types too
        "-fno-omit-frame-pointer",
        "-fPIC",
        "-pthread",
    ]
    # A function that ends without its `return` then stops there, whatever the compiler.
    words += ["-fsanitize=return", "-fsanitize-undefined-trap-on-error"]
    # Newer libstdc++ would abort before the guard can explain.
    words.append("-D_GLIBCXX_NO_ASSERTIONS")
    words += ["-Wreturn-type", f"-I{NATIVE}"]
    if toolchain.opencv():
        words.append("-DCLINIC_OPENCV")
    for library in (toolchain.libtorch(), toolchain.opencv(), toolchain.cuda_runtime()):
        words += _system(library.includes if library else ())
    return tuple(words)


def instrumentation() -> list[str]:
    if toolchain.is_clang():
        return ["-finstrument-functions-after-inlining"]
    return ["-finstrument-functions", "-finstrument-functions-exclude-file-list=/include/"]


def environment() -> dict[str, str]:
    """The variables that shared products depend on. Paths are absolute, as builds run elsewhere."""
    found = {name: os.environ.get(name, "") for name in COMPILER_SETTINGS}
    found |= {name: _absolute(name) for name in HEADER_PATHS}
    return {name: value for name, value in found.items() if value}


def _absolute(variable: str) -> str:
    entries = filter(None, os.environ.get(variable, "").split(os.pathsep))
    return os.pathsep.join(map(os.path.abspath, entries))


def setting() -> str:
    """A digest of what, apart from flags and headers, decides what a source is built into."""
    nvcc = toolchain.cuda_tool("nvcc")
    variables = [os.environ.get(name) for name in PROGRAM_SETTINGS]
    return store.digest(folder(), variables, nvcc and (nvcc, os.stat(nvcc).st_mtime_ns))


def folder() -> Path:
    """Where products of this compiler, these libraries and these support sources are kept."""
    return _folder(tuple(environment().items()))


@cache
def _folder(variables: tuple[tuple[str, str], ...]) -> Path:
    libraries = [toolchain.libtorch(), toolchain.opencv(), toolchain.cuda_runtime()]
    compilers = filter(None, (compiler(), toolchain.tool("g++")))  # clang uses the headers of g++
    files = [*map(Path, compilers), *(library.files[0] for library in libraries if library)]
    stamps = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    sources = [file.read_bytes() for file in sorted(NATIVE.rglob("*.*"))]
    return store.toolchain_folder(
        store.digest(flags(), stamps, sources, variables, nodiscard.RULES)
    )


def compiler() -> str:
    return toolchain.compiler() or "c++"


def invoke(argv: Iterable[str | Path], cwd: Path, limits: Limits) -> Ending:
    path = f"{toolchain.PREFIX / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    env = {name: value for name, value in os.environ.items() if name not in HEADER_PATHS}
    env |= environment() | {"PATH": path, "LC_ALL": "C", "TMPDIR": str(cwd)}
    if libraries := _absolute("LIBRARY_PATH"):
        env["LIBRARY_PATH"] = libraries
    return run_command(list(argv), cwd, env, limits)


def _must_build(name: str, arguments: Iterable[str | Path], target: Path) -> str:
    ending = invoke([compiler(), *arguments, "-o", target], target.parent, LIMITS)
    if ending.status != 0:
        raise RunnerFault(
            f"Could not build {name} ({ending.stopped or 'error'}):\n{ending.output[-3000:]}"
        )
    return ending.output


def support(name: str, arguments: Iterable[str | Path]) -> Path:
    return store.ensure(folder() / name, partial(_must_build, name, arguments))


def search_path() -> list[str]:
    """Where the compiler looks for headers, with the folders that do not exist yet."""

    def make(target: Path) -> None:
        said = _must_build(target.name, [*flags(), "-E", "-v", "-x", "c++", os.devnull], target)
        listed = said.partition("search starts here:")[2].partition("End of search list")[0]
        places = re.findall(r"^ (.+)", listed, re.M)
        places += re.findall(r'^ignoring nonexistent directory "(.+)"', said, re.M)
        places += filter(None, _absolute("C_INCLUDE_PATH").split(os.pathsep))
        target.write_text("\n".join(places), encoding="utf-8")

    return store.ensure(folder() / "search-path", make).read_text(encoding="utf-8").splitlines()


def guard_library() -> Path:
    # A private unwinder shares no lock with the program's, which may allocate while it holds one.
    return _preloadable("libguard.so", NATIVE / "guard", ["-static-libgcc"])


def command_library() -> Path:
    """What `memclinic run` preloads after the guard."""
    return _preloadable("libguard-command.so", NATIVE / "command", [guard_library()])


def _preloadable(name: str, sources: Path, more: list[str | Path]) -> Path:
    options = ["-O2", "-g1", "-shared", "-fPIC", "-fno-builtin", "-fno-omit-frame-pointer"]
    options += ["-Wl,--as-needed", f"-Wl,-soname,{name}"]
    files: list[str | Path] = []
    for file in sorted(sources.glob("*.c*")):  # g++ takes -xc to mean only the next file
        files += ["-xc" if file.suffix == ".c" else "-xc++", file]
    return support(name, [*options, *files, "-xnone", *more, "-ldl", "-pthread"])


def _tensor_header() -> Path:
    torch = toolchain.libtorch()
    if not torch:
        raise RunnerFault("libtorch's headers are missing.")
    return torch.includes[0] / nodiscard.HEADER


def marked_tensor() -> list[str]:
    """Flags that have the compiler warn of a discarded conversion."""
    store.ensure(
        folder() / "marked" / nodiscard.HEADER,
        lambda target: target.write_text(nodiscard.marked(_tensor_header()), encoding="utf-8"),
    )
    return [f"-I{folder() / 'marked'}"]  # with -isystem, conda's own folder would come first


def header(tier: str, announce: Announce = on_stderr) -> list[str | Path]:
    """Precompile light.h or full.h if need be. The flags that use it go before `flags()`."""

    # A copy, because a precompiled header is void once its source's timestamp changes.
    def copy(name: str) -> Path:
        return store.ensure(folder() / name, lambda target: _copy(NATIVE / name, target))

    def make(target: Path) -> None:
        announce("Precompiling libtorch's headers. This happens once, and takes up to a minute.")
        rule, started = target.with_name("rule"), time.time_ns()
        arguments = ["-fpch-instantiate-templates"] if toolchain.is_clang() else []
        arguments += [*shadow, *flags(), *instrumentation(), "-c", "-x", "c++-header"]
        _must_build(target.name, [*arguments, source, "-MD", "-MF", rule], target)
        read = [*inputs.read_by_compiler(rule), str(_tensor_header())]
        if used := inputs.collect(
            read, search_path(), started, (folder(), NATIVE), of_libraries=True
        ):
            inputs.save(used, folder() / f"{tier}.inputs")

    copy("light.h")
    source = copy(f"{tier}.h")
    shadow = [f"-I{NATIVE / 'light'}"] if tier == "light" else []
    shadow += marked_tensor()
    built = store.ensure(_precompiled_file(tier), make)
    if toolchain.is_clang():
        return [*shadow, "-include-pch", built, "-Xclang", "-fno-validate-pch"]
    return [*shadow, "-include", source]


def _precompiled_file(tier: str) -> Path:
    return folder() / (f"{tier}.pch" if toolchain.is_clang() else f"{tier}.h.gch")


def precompiled(tier: str) -> inputs.Inputs | None:
    """The headers that went into a precompiled one."""
    return inputs.load(folder() / f"{tier}.inputs")


def refresh(tier: str) -> inputs.Inputs | None:
    """Drop the shared products if a library's header has changed. Otherwise, as `precompiled`."""
    if not os.access(folder(), os.W_OK):  # a sandbox, for which this has been done outside
        return precompiled(tier)
    built = _precompiled_file(tier).exists()
    used = inputs.if_unchanged(folder() / f"{tier}.inputs")
    if built and not used:
        for pattern in ("*.pch", "*.gch", "*.inputs", "*.macros", "*.o", "marked/**/*.h"):
            for product in folder().glob(pattern):
                product.unlink(missing_ok=True)
    return used


def read_besides(rule: Path, shared: inputs.Inputs | None) -> list[str]:
    """The files that a compilation read, apart from a precompiled header and what is in it."""
    read = inputs.read_by_compiler(rule)
    if not shared:
        return read
    ours = f"{folder()}/"
    return [file for file in read if file not in shared.files and not file.startswith(ours)]


def _copy(source: Path, target: Path) -> None:
    target.write_bytes(source.read_bytes())


def _object(name: str) -> Path:
    light = header("light") if name in ("borrowing", "probe") else []
    return support(f"{name}.o", [*light, *flags(), "-c", NATIVE / f"{name}.cpp"])


def _objects(names: list[str]) -> list[Path]:
    if "probe" in names:
        header("light")  # on this thread, where an interrupt can stop it
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(_object, names))


def warm() -> None:
    """Make everything that programs share, so that no later build waits for it."""
    refresh("light")
    guard_library()
    _objects(["program", "borrowing", "probe", "device"])


def prepare(source: str) -> None:
    """Make the shared products that building `source` will want."""
    if tier_of(source) != "light":
        refresh(tier_of(source))
    warm()
    header(tier_of(source))


def tier_of(source: str) -> str:
    return "full" if BEYOND_TENSORS.search(COMMENTS.sub("", source)) else "light"


def link_flags(with_torch: bool, with_cuda: bool) -> list[str | Path]:
    torch, opencv, cuda = toolchain.libtorch(), toolchain.opencv(), toolchain.cuda_runtime()
    names, wrapped, always = ["program"], [], [guard_library()]
    if_used: list[Path] = []
    if with_torch and torch:
        names += ["borrowing", "probe"]
        wrapped += WRAPPED + (WRAPPED_OPENCV if opencv else [])
        always += torch.files
        if_used += opencv.files if opencv else ()
        # Nothing names a symbol in it, but loading it is what registers the CUDA kernels.
        always += toolchain.libtorch_cuda() if with_cuda else []
    if with_cuda and cuda:
        names += ["device"]
        wrapped += WRAPPED_CUDA
        always += cuda.files
    quick_linkers = [f"-fuse-ld={name}" for name in ("lld", "gold") if toolchain.tool(f"ld.{name}")]
    places = dict.fromkeys(file.parent for file in always + if_used)
    return [
        *quick_linkers[:1],
        *_objects(names),
        *(f"-Wl,--wrap={symbol}" for symbol in wrapped),
        *(f"-Wl,-rpath,{place}" for place in places),
        "-Xlinker", f"--version-script={NATIVE / 'exports.map'}",
        "-Wl,--allow-shlib-undefined", "-Wl,--no-as-needed", *always,
        "-Wl,--as-needed", *if_used, "-pthread", "-ldl",
    ]  # fmt: skip


def nvcc_command() -> list[str | Path]:
    libraries = filter(None, (toolchain.libtorch(), toolchain.opencv()))
    includes = _system(place for library in libraries for place in library.includes)
    host = "-Xcompiler=-O0,-g1,-gdwarf-4,-fno-omit-frame-pointer,-fPIC"
    return [toolchain.cuda_tool("nvcc") or "nvcc", "-std=c++20", "-lineinfo", host, *includes]
