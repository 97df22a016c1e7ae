"""`python -I -S enter.py PLAN DESCRIPTOR COMMAND...`: enters a view, and then becomes the command.

It runs on bisector's own Python before each measured process, so it imports next to nothing. If the kernel refuses,
it writes why to the descriptor, and the command never starts. Linux's manual pages explain each call and constant.
"""

import ctypes
import errno
import marshal
import os
import struct
import sys

Mount = tuple[str, str]
"""How a path appears, and the path. `overlay.py` explains the ways."""

NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
READ_ONLY, BIND, MOVE, RECURSIVE, PRIVATE = 0x1, 0x1000, 0x2000, 0x4000, 0x40000
HERE, WITH_MOUNTS_UNDER_IT = -100, 0x8000
MOUNT_SETATTR, CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 442, 444, 445, 446
"""System calls that glibc may not wrap. They have these numbers on every architecture."""
NO_NEW_PRIVILEGES = 38
SET_INTERFACE_FLAGS, UP = 0x8914, 0x1

ASK_FOR_THE_VERSION = PATH_BENEATH = 1
WRITE_FILE, CHANGE_FOLDERS, TRUNCATE = 1 << 1, 0b11_1111_1111 << 4, 1 << 14
"""Landlock's rights. The second is to make, remove and move things of every kind."""
LANDLOCK_WITH_RENAMING, LANDLOCK_WITH_TRUNCATING = 2, 3
"""Its first version lets no file move to another folder."""
OUT_OF_REACH = (errno.ENOENT, errno.EACCES, errno.ENOTCONN, errno.ESTALE)
"""A path that has gone since the plan was made, or that the workload could not use by hand either."""
LOOKED_UP = 4000
"""Files of the working folder, the nearest first. That takes about a fifth of the 0.15 s that an overlay may cost."""

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: str | bytes | int | None) -> int:
    encoded = (os.fsencode(value) if isinstance(value, str) else value for value in arguments)
    result: int = getattr(_libc, function)(*(ctypes.c_long(one) if isinstance(one, int) else one for one in encoded))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _unshare(is_privileged: bool, offline: bool) -> None:
    user, group = os.geteuid(), os.getegid()
    _call("unshare", NEW_MOUNTS | (0 if is_privileged else NEW_USERS) | (NEW_NETWORK if offline else 0))
    own_ids = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in () if is_privileged else own_ids.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    _call("mount", None, "/", None, RECURSIVE | PRIVATE, None)
    if offline:
        import _socket

        any_socket = _socket.socket()
        _call("ioctl", any_socket.fileno(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
        any_socket.close()


def _stage(how: str, path: str, upper: str, stage: str, is_privileged: bool) -> None:
    """Mounts an overlay of the path at `stage`/merged."""
    os.makedirs(stage, exist_ok=True)
    if how == "in memory":
        _call("mount", "tmpfs", stage, "tmpfs", 0, None)
        os.mkdir(upper := f"{stage}/upper")
        os.chmod(upper, os.stat(path).st_mode)
    for name in ("work", "merged"):
        os.makedirs(f"{stage}/{name}", exist_ok=True)
    # By descriptors, since a comma or a colon in a path would end its option.
    lower, upper, work = (f"/proc/self/fd/{os.open(folder, os.O_PATH)}" for folder in (path, upper, f"{stage}/work"))
    options = f"lowerdir={lower},upperdir={upper},workdir={work},index=off,"
    options += "metacopy=off,redirect_dir=on" if is_privileged else "userxattr"
    try:
        _call("mount", "overlay", f"{stage}/merged", "overlay", 0, options)
    finally:
        for name in (lower, upper, work):
            os.close(int(os.path.basename(name)))


def _place(how: str, source: str, target: str) -> None:
    if how == "hidden":
        _call("mount", "tmpfs", target, "tmpfs", READ_ONLY, None)
        return
    _call("mount", source, target, None, BIND | RECURSIVE, None)
    if how == "read-only":
        attributes = struct.pack("4Q", READ_ONLY, 0, 0, 0)
        try:
            _call("syscall", MOUNT_SETATTR, HERE, target, WITH_MOUNTS_UNDER_IT, attributes, len(attributes))
        except OSError as error:  # it is writable now, so no error may pass for a harmless one
            raise OSError(0, f"{source} cannot be made read-only: {error.strerror}") from None


def enter_overlays(
    mounts: list[Mount], needed: list[str], tree: str, stages: str, is_privileged: bool, offline: bool
) -> None:
    """Builds a new root from the mounts, which come outermost first. Those at `needed` have to take writes."""
    folder = os.getcwd()
    _unshare(is_privileged, offline)
    steps = []
    # Innermost first: the kernel complains of a layer that lies within one that is in use.
    for number, (how, path) in reversed(list(enumerate(mounts))):
        source = tree + path if how == "frame" else path
        if how in ("overlay", "in memory"):
            try:
                _stage(how, path, tree + path, f"{stages}/{number}", is_privileged)
                source = f"{stages}/{number}/merged"
            except OSError:
                if path in needed:
                    raise
                how = "real" if how == "in memory" else "read-only"
        steps.append((how, source, path))
    os.makedirs(root := f"{stages}/root", exist_ok=True)
    for how, source, path in reversed(steps):
        try:
            _place(how, source, root + path)
        except OSError as error:
            if error.errno not in OUT_OF_REACH or path in ("/", *needed):
                raise
    os.chdir(root)
    _call("mount", ".", "/", None, MOVE, None)
    os.chroot(".")
    os.chdir(folder)
    _look_up_in_advance(folder)


def _look_up_in_advance(top: str) -> None:
    """A new overlay takes some microseconds to find each file for the first time, which would be timed."""
    folders, left = [top], LOOKED_UP
    for folder in folders:
        try:
            for entry in os.scandir(folder):
                if (left := left - 1) < 0:
                    return
                entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    folders.append(entry.path)
        except OSError:
            continue


def refuse_other_writes(writable: list[str]) -> None:
    version = _call("syscall", CREATE_RULESET, None, 0, ASK_FOR_THE_VERSION)
    if version < LANDLOCK_WITH_RENAMING:
        raise OSError(0, "this kernel's Landlock is too old")
    of_files = WRITE_FILE | (TRUNCATE if version >= LANDLOCK_WITH_TRUNCATING else 0)
    handled = struct.pack("Q", of_files | CHANGE_FOLDERS)
    rules = _call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path in filter(os.path.exists, writable):
        rights = of_files | CHANGE_FOLDERS if os.path.isdir(path) else of_files
        _call("syscall", ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", rights, os.open(path, os.O_PATH)), 0)
    _call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", RESTRICT_SELF, rules, 0)


def main(plan_file: str, descriptor: str, *command: str) -> None:
    os.set_inheritable(int(descriptor), False)
    with open(plan_file, "rb") as file:
        function, arguments = marshal.load(file)
    try:
        globals()[function](*arguments)
    except OSError as error:
        os.write(int(descriptor), os.fsencode(error.strerror or "refused"))
        sys.exit(1)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
