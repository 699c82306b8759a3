/* Names the file or the peer that a sampled syscall works on. This is done at sample time, since a moment
 * later the descriptor may be another file. */
#pragma once

#include "bpf/task.h"

#define MAX_PATH_STEPS 24
#define MAX_COMPONENT_BYTES 256

#define SYSCALL_OPERAND(name, x86_64, arm64, operand, cause) [SYSCALL_##name] = OPERAND_##operand,
static const uint8_t syscall_operands[SYSCALL_LIMIT] = {SYSCALLS(SYSCALL_OPERAND)};

struct path_walk {
    uint64_t dentry, mount, root_dentry, root_mount;
};

INLINE uint64_t mount_around(struct vfsmount *vfsmount)
{
    return (uint64_t)vfsmount - bpf_core_field_offset(struct mount, mnt);
}

/* One step towards the task's root; false when there is no more to take. */
VERIFIED_ONCE int climb(struct path_walk *walk, struct subject *subject)
{
    if (!walk || !subject)
        return false;
    struct dentry *dentry = (struct dentry *)walk->dentry;
    struct mount *mount = (struct mount *)walk->mount;
    bool is_mount_root = dentry == BPF_CORE_READ(mount, mnt.mnt_root);
    if ((walk->dentry == walk->root_dentry && walk->mount == walk->root_mount) ||
        (is_mount_root && BPF_CORE_READ(mount, mnt_parent) == mount)) {
        subject->whole = true;
        return false;
    }
    if (is_mount_root) {
        walk->dentry = (uint64_t)BPF_CORE_READ(mount, mnt_mountpoint);
        walk->mount = (uint64_t)BPF_CORE_READ(mount, mnt_parent);
        return true;
    }
    uint64_t used = subject->length;
    if (used > SUBJECT_BYTES - MAX_COMPONENT_BYTES)
        return false;
    long size = bpf_probe_read_kernel_str(subject->text + used, MAX_COMPONENT_BYTES,
                                          BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0)
        return false;
    subject->length += (uint32_t)size;
    walk->dentry = (uint64_t)BPF_CORE_READ(dentry, d_parent);
    return walk->dentry != (uint64_t)dentry;
}

INLINE void name_peer(struct subject *subject, struct socket *socket)
{
    struct sock *sock = BPF_CORE_READ(socket, sk);
    subject->kind = SUBJECT_SOCKET;
    subject->family = BPF_CORE_READ(sock, __sk_common.skc_family);
    subject->port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    if (subject->family == AF_INET)
        bpf_core_read(subject->address, 4, &sock->__sk_common.skc_daddr);
    else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
        bpf_core_read(subject->address, sizeof subject->address, &sock->__sk_common.skc_v6_daddr);
}

VERIFIED_ONCE int name_descriptor(struct subject *subject, uint64_t task_address, uint32_t fd)
{
    struct task_struct *task = (struct task_struct *)task_address;
    struct file *file = file_at(task, fd);
    if (!subject || !file)
        return 0;
    if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFSOCK) {
        name_peer(subject, BPF_CORE_READ(file, private_data));
        return 0;
    }
    struct path_walk walk = {
        .dentry = (uint64_t)BPF_CORE_READ(file, f_path.dentry),
        .mount = mount_around(BPF_CORE_READ(file, f_path.mnt)),
        .root_dentry = (uint64_t)BPF_CORE_READ(task, fs, root.dentry),
        .root_mount = mount_around(BPF_CORE_READ(task, fs, root.mnt)),
    };
    subject->kind = SUBJECT_FILE;
    for (int step = 0; step < MAX_PATH_STEPS; step++)
        if (!climb(&walk, subject))
            break;
    return 0;
}

/* `polled_fd` stands in for the task's memory where that cannot be read: -1 if it is the current task. */
VERIFIED_ONCE int name_subject(struct sample_record *sample, uint64_t task_address, int32_t polled_fd)
{
    if (!sample)
        return 0;
    struct subject *subject = &sample->subject;
    subject->kind = SUBJECT_NONE;
    subject->whole = false;
    subject->length = 0;
    uint64_t syscall = (uint32_t)sample->syscall;
    if (syscall >= SYSCALL_LIMIT)
        return 0;
    bool is_current = task_address == bpf_get_current_task();
    uint8_t operand = syscall_operands[syscall];
    int32_t fd = -1;
    if (operand == OPERAND_FD) {
        fd = (int32_t)sample->arguments[0];
    } else if (operand == OPERAND_FD_SETS) {
        fd = (int32_t)sample->arguments[0] - 1; /* the highest in the sets */
    } else if (operand == OPERAND_POLLFDS && sample->arguments[1]) {
        fd = polled_fd;
        if (is_current && bpf_probe_read_user(&fd, sizeof fd, (void *)sample->arguments[0]))
            return 0;
    } else if (is_current && (operand == OPERAND_PATH || operand == OPERAND_AT_PATH)) {
        uint64_t path = operand == OPERAND_PATH ? sample->arguments[0] : sample->arguments[1];
        if (bpf_probe_read_user_str(subject->text, sizeof subject->text, (void *)path) > 0)
            subject->kind = SUBJECT_PATH;
    }
    return fd < 0 ? 0 : name_descriptor(subject, task_address, (uint32_t)fd);
}
