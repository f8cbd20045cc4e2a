"""Runs a command under a filter with the effect of Docker's default seccomp profile.

Usage: contained.py [COMMAND ARGUMENT...]

With no command it prints the compiled filter, for tests/harness/machine.py.

That profile allows a list of calls, and answers EPERM to the rest. This is the same thing told from
the other side: the calls that a container with the default capabilities is refused.
"""

import ctypes
import errno
import os
import sys

REFUSED = """
    acct add_key bpf clock_settime create_module delete_module fanotify_init finit_module fsconfig
    fsmount fsopen fspick get_kernel_syms get_mempolicy init_module io_uring_enter
    io_uring_register io_uring_setup ioperm iopl kcmp kexec_file_load kexec_load keyctl
    lookup_dcookie mbind migrate_pages mount mount_setattr move_mount move_pages nfsservctl
    open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root process_madvise query_module
    quotactl quotactl_fd reboot request_key set_mempolicy set_mempolicy_home_node setdomainname
    sethostname setns settimeofday swapoff swapon _sysctl sysfs syslog umount2 unshare uselib
    userfaultfd ustat vhangup
""".split()
# Too new for libseccomp to name: the three lsm_ calls, then open_tree_attr and all after it.
REFUSED_NUMBERS = (459, 460, 461, *range(467, 512))
REFUSED_FAMILIES = (12, 19, 20, 23, 25, 34, 37, 38, 40)
LAST_FAMILY = 45
NAMESPACE_FLAGS = 0x7E020000
PERSONALITY_FLAGS = 0x20008
ALLOW, ERRNO, EQUAL, GREATER, MASKED = 0x7FFF0000, 0x50000, 4, 6, 7
ATTRIBUTE_NO_NEW_PRIVS = 3


class Comparison(ctypes.Structure):
    _fields_ = [("argument", ctypes.c_uint), ("test", ctypes.c_int), ("first", ctypes.c_uint64),
                ("second", ctypes.c_uint64)]


def make_filter():
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))

    def refuse(call, *test, error=errno.EPERM):
        if isinstance(call, str):
            call = seccomp.seccomp_syscall_resolve_name(call.encode())
        assert seccomp.seccomp_rule_add_array(context, ERRNO | error, call, int(bool(test)),
                                              ctypes.byref(Comparison(0, *test))) == 0, call

    for call in (*REFUSED, *REFUSED_NUMBERS):
        refuse(call)
    refuse("clone3", error=errno.ENOSYS)
    for family in REFUSED_FAMILIES:
        refuse("socket", EQUAL, family)
    refuse("socket", GREATER, LAST_FAMILY)
    for bit in (1 << shift for shift in range(31)):
        if bit & NAMESPACE_FLAGS:
            refuse("clone", MASKED, bit, bit)
        # With the top bit set, the call only asks.
        if not bit & PERSONALITY_FLAGS:
            refuse("personality", MASKED, bit | 1 << 31, bit)
    seccomp.seccomp_attr_set(context, ATTRIBUTE_NO_NEW_PRIVS, int(os.geteuid() != 0))
    return seccomp, context


def drop_capabilities():
    """Root keeps the default fourteen, from the next exec on."""
    drop_from_bounding_set, kept = 24, 0xA80425FB
    for capability in range(64):
        if not kept >> capability & 1:
            ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0)


if __name__ == "__main__":
    library, made = make_filter()
    if len(sys.argv) == 1:
        sys.exit(library.seccomp_export_bpf(made, 1))
    assert library.seccomp_load(made) == 0
    drop_capabilities()
    os.execvp(sys.argv[1], sys.argv[1:])
