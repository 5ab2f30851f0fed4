//! Which system calls are refused, and which go to the warden.

use libc::*;

use super::bpf::Action::{Allow, Ask, Fail};
use super::bpf::{Filter, has, is, masked};
use super::call::Call;
use super::paths::{At, Operation};

const SYS_FCHMODAT2: c_long = 452;
const F_SETOWN_EX: i32 = 15;
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;
const IOPRIO_WHO_PROCESS: i32 = 1;
/// The part of a socket's type that is not flags.
const SOCKET_KIND: i32 = 0xf;

/// Calls whose first argument names the process that they act on.
const ON_A_PROCESS: &[c_long] = &[
    SYS_kill,
    SYS_tkill,
    SYS_tgkill,
    SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo,
    SYS_prlimit64,
    SYS_sched_setaffinity,
    SYS_sched_setattr,
    SYS_sched_setparam,
    SYS_sched_setscheduler,
];

/// Other processes' memory, the kernel's key store, objects shared with the host, and parts of the
/// kernel that no server needs.
const FORBIDDEN: &[c_long] = &[
    SYS_ptrace,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_process_madvise,
    SYS_pidfd_getfd,
    SYS_kcmp,
    SYS_add_key,
    SYS_keyctl,
    SYS_request_key,
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
    SYS_semctl,
    SYS_msgget,
    SYS_msgsnd,
    SYS_msgrcv,
    SYS_msgctl,
    SYS_mq_open,
    SYS_mq_unlink,
    SYS_bpf,
    SYS_perf_event_open,
    SYS_userfaultfd,
    SYS_syslog,
    SYS_setns,
    SYS_open_by_handle_at,
];

/// Calls that a filter cannot see into. Programs fall back on older ones.
const ABSENT: &[c_long] = &[
    SYS_io_uring_setup,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    SYS_clone3,
    SYS_pidfd_open,
    SYS_pidfd_send_signal,
];

pub(super) enum Request {
    Path(Operation),
    /// A process, or if negative a process group.
    Reach(i32),
    Connect,
    Listen,
}

pub(super) fn program() -> Vec<sock_filter> {
    let mut filter = Filter::new();
    paths(&mut filter);
    sockets(&mut filter);
    processes(&mut filter);
    filter.each(FORBIDDEN, Fail(EPERM));
    filter.each(ABSENT, Fail(ENOSYS));
    filter.compile()
}

fn paths(filter: &mut Filter) {
    filter.rule(SYS_openat, &[has(2, O_PATH)], Allow);
    filter.each(&[SYS_openat, SYS_mkdirat, SYS_unlinkat, SYS_symlinkat], Ask);
    filter.each(&[SYS_renameat, SYS_renameat2, SYS_fchmodat], Ask);
    #[cfg(target_arch = "x86_64")]
    {
        filter.rule(SYS_open, &[has(1, O_PATH)], Allow);
        filter.each(&[SYS_open, SYS_creat, SYS_mkdir, SYS_unlink, SYS_rmdir], Ask);
        filter.each(&[SYS_symlink, SYS_rename, SYS_chmod], Ask);
    }
    // Landlock covers neither modes nor the attributes that hold access lists.
    filter.each(&[SYS_FCHMODAT2], Fail(ENOSYS));
    filter.each(&[SYS_setxattr, SYS_lsetxattr, SYS_removexattr, SYS_lremovexattr], Fail(ENOTSUP));
}

/// Only sockets that must `connect` before they send, so that no message needs a check.
fn sockets(filter: &mut Filter) {
    let kind = |kind| masked(1, SOCKET_KIND, kind);
    for call in [SYS_socket, SYS_socketpair] {
        filter.rule(call, &[is(0, AF_UNIX), kind(SOCK_STREAM)], Allow);
        filter.rule(call, &[is(0, AF_UNIX), kind(SOCK_SEQPACKET)], Allow);
    }
    for family in [AF_INET, AF_INET6] {
        filter.rule(SYS_socket, &[is(0, family), kind(SOCK_STREAM), is(2, 0)], Allow);
        filter.rule(SYS_socket, &[is(0, family), kind(SOCK_STREAM), is(2, IPPROTO_TCP)], Allow);
    }
    // Resolvers and runtimes list the machine's interfaces this way.
    filter.rule(SYS_socket, &[is(0, AF_NETLINK), is(2, NETLINK_ROUTE)], Allow);
    filter.each(&[SYS_socket, SYS_socketpair], Fail(EACCES));
    filter.each(&[SYS_connect, SYS_listen], Ask);

    // Fast Open connects while it sends, and a routing header sends by way of another host.
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        filter.rule(call, &[has(flags, MSG_FASTOPEN)], Fail(ENOTSUP));
    }
    for option in [IPV6_RTHDR, IPV6_2292RTHDR, IPV6_2292PKTOPTIONS] {
        filter.rule(SYS_setsockopt, &[is(1, IPPROTO_IPV6), is(2, option)], Fail(EPERM));
    }
    filter.rule(SYS_setsockopt, &[is(1, IPPROTO_IP), is(2, IP_OPTIONS)], Fail(EPERM));
}

fn processes(filter: &mut Filter) {
    for &call in ON_A_PROCESS {
        filter.rule(call, &[is(0, 0)], Allow);
        filter.rule(call, &[], Ask);
    }
    for (call, one_process) in
        [(SYS_setpriority, PRIO_PROCESS as i32), (SYS_ioprio_set, IOPRIO_WHO_PROCESS)]
    {
        filter.rule(call, &[is(0, one_process)], Ask);
        filter.rule(call, &[], Fail(EPERM));
    }
    // The owner of a descriptor gets a signal when it is ready.
    filter.rule(SYS_fcntl, &[is(1, F_SETOWN)], Ask);
    filter.rule(SYS_fcntl, &[is(1, F_SETOWN_EX)], Fail(EPERM));
    for request in [FIOSETOWN, SIOCSPGRP, TIOCSTI as i32] {
        filter.rule(SYS_ioctl, &[is(1, request)], Fail(EPERM));
    }
    for call in [SYS_clone, SYS_unshare] {
        filter.rule(call, &[has(0, CLONE_NEWUSER)], Fail(EPERM));
    }
}

#[expect(non_upper_case_globals, reason = "these are the kernel's names")]
pub(super) fn decode(call: &Call) -> Option<Request> {
    let [a, b, c, d, e, _] = call.args;
    let at = |folder: u64, path| At { folder: folder as i32, path };
    #[cfg(target_arch = "x86_64")]
    let here = |path| At { folder: AT_FDCWD, path };
    Some(Request::Path(match call.number {
        SYS_openat => Operation::Open(at(a, b), c, d),
        SYS_mkdirat => Operation::MakeFolder(at(a, b), c),
        SYS_unlinkat => Operation::Remove(at(a, b), c),
        SYS_symlinkat => Operation::Link(a, at(b, c)),
        SYS_renameat => Operation::Rename(at(a, b), at(c, d), 0),
        SYS_renameat2 => Operation::Rename(at(a, b), at(c, d), e),
        SYS_fchmodat => Operation::SetMode(at(a, b), c),
        #[cfg(target_arch = "x86_64")]
        SYS_open => Operation::Open(here(a), b, c),
        #[cfg(target_arch = "x86_64")]
        SYS_creat => Operation::Open(here(a), (O_CREAT | O_WRONLY | O_TRUNC) as u64, b),
        #[cfg(target_arch = "x86_64")]
        SYS_mkdir => Operation::MakeFolder(here(a), b),
        #[cfg(target_arch = "x86_64")]
        SYS_unlink => Operation::Remove(here(a), 0),
        #[cfg(target_arch = "x86_64")]
        SYS_rmdir => Operation::Remove(here(a), AT_REMOVEDIR as u64),
        #[cfg(target_arch = "x86_64")]
        SYS_symlink => Operation::Link(a, here(b)),
        #[cfg(target_arch = "x86_64")]
        SYS_rename => Operation::Rename(here(a), here(b), 0),
        #[cfg(target_arch = "x86_64")]
        SYS_chmod => Operation::SetMode(here(a), b),

        SYS_connect => return Some(Request::Connect),
        SYS_listen => return Some(Request::Listen),
        SYS_fcntl => return Some(Request::Reach(c as i32)),
        SYS_setpriority | SYS_ioprio_set => return Some(Request::Reach(b as i32)),
        number => return ON_A_PROCESS.contains(&number).then_some(Request::Reach(a as i32)),
    }))
}
