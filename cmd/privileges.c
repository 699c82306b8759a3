#include "cmd/privileges.h"

#include <sys/capability.h>
#include <unistd.h>

#include "cmd/invoker.h"

const Capability capabilities[] = {
    {CAP_BPF, true, "CAP_BPF", "load the probe"},
    {CAP_PERFMON, true, "CAP_PERFMON", "attach the probe"},
    {CAP_SYS_PTRACE, false, "CAP_SYS_PTRACE", "read another user's process"},
    {CAP_DAC_READ_SEARCH, false, "CAP_DAC_READ_SEARCH", "read another user's binaries and source maps"},
    {CAP_SYSLOG, false, "CAP_SYSLOG", "name kernel frames"},
    {CAP_CHECKPOINT_RESTORE, false, "CAP_CHECKPOINT_RESTORE", "read libraries that were deleted or replaced"},
};
const size_t capability_count = G_N_ELEMENTS(capabilities);

typedef struct _cap_struct CapabilitySet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CapabilitySet, cap_free)

bool privileges_have(int capability)
{
    g_autoptr(CapabilitySet) held = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    return held && cap_get_flag(held, capability, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

bool privileges_have_admin(void)
{
    return privileges_have(CAP_SYS_ADMIN);
}

static void keep(CapabilitySet *kept, cap_value_t capability)
{
    if (!privileges_have(capability))
        return;
    cap_set_flag(kept, CAP_PERMITTED, 1, &capability, CAP_SET);
    cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, CAP_SET);
}

bool privileges_drop_unused(void)
{
    g_autoptr(CapabilitySet) kept = cap_init();
    Invoker invoker;
    for (size_t i = 0; i < capability_count; i++)
        keep(kept, capabilities[i].number);
    /* Container runtimes grant this one in place of the first two. */
    if (!privileges_have(CAP_BPF) || !privileges_have(CAP_PERFMON))
        keep(kept, CAP_SYS_ADMIN);
    /* To end a launched command, whichever user it has become. */
    keep(kept, CAP_KILL);
    if (invoker_find(&invoker)) {
        keep(kept, CAP_SETUID);
        keep(kept, CAP_SETGID);
    } else if (geteuid() == 0) {
        keep(kept, CAP_DAC_OVERRIDE); /* root's own output, in another user's directory */
    }
    return cap_set_proc(kept) == 0;
}

/* With the inheritable set go the ambient ones. Root gets its own back at the exec, as it would from a shell.
 */
bool privileges_drop_all(void)
{
    g_autoptr(CapabilitySet) none = cap_init();
    if (geteuid() == 0)
        keep(none, CAP_DAC_OVERRIDE);
    return cap_set_proc(none) == 0;
}
