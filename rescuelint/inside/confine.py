"""Do bubblewrap's job in the fresh namespaces that `unshare` made, then run a command.

Usage: confine.py MOUNTS VARIABLES CWD COMMAND...
Unlike its neighbours, it runs in rescuelint's own interpreter.
"""

import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys

RDONLY, NOSUID, REMOUNT, BIND, RECURSIVE = 1, 2, 32, 4096, 16384
KEPT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # the kernel refuses a remount that drops one
DETACH = 2
SET_INTERFACE_FLAGS, UP = 0x8914, 1
SET_DUMPABLE, DROP_CAPABILITY, NO_NEW_PRIVILEGES = 4, 24, 38
CAPABILITY_VERSION = 0x20080522
PIVOT_ROOT = {"x86_64": 155, "aarch64": 41, "riscv64": 41, "ppc64le": 203, "s390x": 217}
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
    "ptmx": "pts/ptmx",
}
ROOT = "/tmp"  # where the new root is put together

libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> None:
    if getattr(libc, name)(*(os.fsencode(item) if isinstance(item, str) else item for item in arguments)):
        sys.exit("error: {}{}: {}".format(name, arguments, os.strerror(ctypes.get_errno())))


def mount_new(kind: str, target: str, options: str = "") -> None:
    os.makedirs(ROOT + target, exist_ok=True)
    call("mount", kind, ROOT + target, kind, NOSUID, options)


def bind(source: str, target: str, writable: bool) -> None:
    target = ROOT + target
    if not os.path.exists(target):
        os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
        if not os.path.isdir(source):
            os.mknod(target)
    call("mount", source, target, None, BIND | RECURSIVE, None)
    if not writable:
        with open("/proc/self/mountinfo", encoding="unicode_escape") as table:
            points = [row.split(" ")[4] for row in table]
        for point in [target] + [point for point in points if point.startswith(target + "/")]:
            make_read_only(point)


def make_read_only(point: str) -> None:
    call("mount", None, point, None, REMOUNT | BIND | RDONLY | (os.statvfs(point).f_flag & KEPT_FLAGS), None)


def build_root(mounts: "list[tuple[str, str, bool]]") -> None:
    # Opened first, since the new root covers /tmp, where most of them lie.
    sources = [os.open(source, os.O_PATH) for source, _, _ in mounts]
    mount_new("tmpfs", "")
    mount_new("proc", "/proc")
    for name in ("sys", "sysrq-trigger", "irq", "bus"):
        if os.path.exists("/proc/" + name):
            bind(ROOT + "/proc/" + name, "/proc/" + name, writable=False)
    mount_new("tmpfs", "/dev/shm")
    mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=0666")
    for name in DEVICES:
        bind("/dev/" + name, "/dev/" + name, writable=False)
    for name, destination in DEVICE_LINKS.items():
        os.symlink(destination, ROOT + "/dev/" + name)
    for source, (_, target, writable) in zip(sources, mounts, strict=True):
        bind("/proc/self/fd/{}".format(source), target, writable)
        os.close(source)
    os.chdir(ROOT)
    call("syscall", PIVOT_ROOT[os.uname().machine], ".", ".")
    call("umount2", ".", DETACH)
    make_read_only("/")


def drop_privileges() -> None:
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in range(int(last.read()) + 1):
            call("prctl", DROP_CAPABILITY, capability, 0, 0, 0)
    call("capset", struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24))
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("prctl", SET_DUMPABLE, 0, 0, 0, 0)  # closes this process's /proc entries to the command


def main(mounts: str, variables: str, cwd: str, *command: str) -> int:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    socket.sethostname("localhost")
    build_root(json.loads(mounts))
    drop_privileges()
    try:
        child = subprocess.Popen(command, cwd=cwd, env=json.loads(variables))
    except OSError as error:
        sys.exit("error: {}".format(error))
    while True:  # as process 1, reap orphans too
        pid, status = os.wait()
        if pid == child.pid:
            code = child.returncode = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
