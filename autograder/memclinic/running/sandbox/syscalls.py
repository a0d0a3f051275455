"""The system calls that a sandbox may make. Any other fails as if the kernel did not have it.

Libraries are written for older kernels, so most of them then find another way.
"""

import errno
import os
import socket
import tempfile
from functools import cache
from typing import Any

from memclinic.errors import RunnerFault

ALLOWED = {
    "files": """
        access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat
        faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl
        fdatasync fgetxattr flistxattr flock fstat fstatfs fsync ftruncate futimesat getcwd getdents
        getdents64 getxattr inotify_add_watch inotify_init inotify_init1 inotify_rm_watch ioctl lchown
        lgetxattr link linkat listxattr llistxattr lseek lstat mkdir mkdirat mknod mknodat newfstatat
        open openat pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead
        readlink readlinkat readv rename renameat renameat2 rmdir sendfile stat statfs statx symlink
        symlinkat truncate umask unlink unlinkat utime utimensat utimes write writev
    """,
    "memory": """
        brk get_mempolicy madvise mbind membarrier memfd_create mincore mlock mlock2 mlockall mmap
        mprotect mremap msync munlock munlockall munmap semctl semget semop semtimedop set_mempolicy
        shmat shmctl shmdt shmget
    """,
    "processes": """
        arch_prctl capget execve execveat exit exit_group fork futex get_robust_list getcpu getegid
        geteuid getgid getgroups getpgid getpgrp getpid getppid getpriority getrandom getresgid
        getresuid getrlimit getrusage getsid gettid getuid pidfd_open prctl rseq sched_get_priority_max
        sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler
        sched_setaffinity sched_setparam sched_setscheduler sched_yield set_robust_list set_tid_address
        setgid setpgid setresgid setresuid setrlimit setsid setuid sysinfo times uname vfork wait4 waitid
    """,
    "signals": """
        kill pause pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask
        rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack
        signalfd signalfd4 tgkill tkill
    """,
    "waiting": """
        alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl
        epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 getitimer gettimeofday nanosleep poll ppoll
        pselect6 select setitimer time timer_create timer_delete timer_getoverrun timer_gettime
        timer_settime timerfd_create timerfd_gettime timerfd_settime
    """,
    "sockets": """
        accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg
        recvmsg sendmmsg sendmsg sendto setsockopt shutdown
    """,
    # For gdb and the sanitizers. The sandbox's own processes refuse to be inspected.
    "debuggers": "process_vm_readv process_vm_writev ptrace",
}
NEW_NAMESPACES = 0x7E020000  # every CLONE_NEW flag that clone() takes
PERSONALITIES = [0, 0x0040000, 0xFFFFFFFF]  # the usual one, fixed addresses, and only asking
MISSING = "Run `sudo apt install libseccomp2` and `pip install pyseccomp`."


@cache
def compiled() -> bytes:
    """The filter, in the form that bubblewrap loads."""
    try:
        import pyseccomp as seccomp
    except (ImportError, OSError, RuntimeError) as error:
        raise RunnerFault(f"The system-call filter cannot be made ({error}). {MISSING}") from None

    def equal(argument: int, value: int) -> seccomp.Arg:
        return seccomp.Arg(argument, seccomp.EQ, value)

    rules: list[tuple[Any, ...]] = [(name,) for group in ALLOWED.values() for name in group.split()]
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    rules += [("socket", equal(0, family)) for family in families]
    rules += [("personality", equal(0, value)) for value in PERSONALITIES]
    rules += [
        ("socketpair", equal(0, socket.AF_UNIX)),
        ("clone", seccomp.Arg(0, seccomp.MASKED_EQ, NEW_NAMESPACES, 0)),
        # A process may change its own limits and priority, but not its warden's.
        ("prlimit64", equal(0, 0)),
        ("prlimit64", equal(2, 0)),
        ("setpriority", equal(0, os.PRIO_PROCESS), equal(1, 0)),
    ]
    allowed = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    for name, *conditions in rules:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # else not on this processor
            allowed.add_rule(seccomp.ALLOW, name, *conditions)
    # With this answer, `cp -p` and `shutil.copy2` go on without a file's extended attributes.
    for name in ("setxattr", "lsetxattr", "fsetxattr", "removexattr", "fremovexattr"):
        allowed.add_rule(seccomp.ERRNO(errno.ENOTSUP), name)
    with tempfile.TemporaryFile() as file:
        allowed.export_bpf(file)
        file.seek(0)
        return file.read()
