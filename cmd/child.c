#include "cmd/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "cmd/invoker.h"
#include "cmd/privileges.h"
#include "model/error.h"

#define GRACE_US (5 * G_TIME_SPAN_SECOND)
#define GRACE_POLL_US 5000
#define SIGNAL_STATUS 128

struct Child {
    char *program;
    pid_t pid;
    int pidfd;
    int go_fd;      /* a byte here lets it exec */
    int failure_fd; /* gives its errno, or the end of the file once it has */
    guint exit_source;
    ChildExitFunc on_exit;
    void *context;
};

static bool become_invoker(void)
{
    Invoker invoker;
    if (!invoker_find(&invoker))
        return true;
    const struct passwd *user = getpwuid(invoker.uid);
    if (user) {
        setenv("HOME", user->pw_dir, true);
        setenv("USER", user->pw_name, true);
        setenv("LOGNAME", user->pw_name, true);
    }
    return invoker_take_groups(&invoker) && setgid(invoker.gid) == 0 && setuid(invoker.uid) == 0;
}

static bool set_descriptors(int output_fd, bool gets_stdin)
{
    /* Outside the foreground process group, a read of the terminal would stop it. */
    if ((!gets_stdin || isatty(STDIN_FILENO)) &&
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0)
        return false;
    return output_fd < 0 || (dup2(output_fd, STDOUT_FILENO) >= 0 && dup2(output_fd, STDERR_FILENO) >= 0);
}

G_GNUC_NORETURN static void run(char *const *argv, int output_fd, bool gets_stdin, int go_fd, int failure_fd)
{
    static const int handled[] = {SIGPIPE, SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
        signal(handled[i], SIG_DFL);
    char go = 0;
    if (setpgid(0, 0) == 0 && set_descriptors(output_fd, gets_stdin) && become_invoker() &&
        privileges_drop_all() && read(go_fd, &go, 1) == 1)
        execvp(argv[0], argv);
    int number = errno;
    _exit(write(failure_fd, &number, sizeof number) < 0 ? 126 : 127);
}

Child *child_new(char *const *argv, int output_fd, bool gets_stdin, GError **error)
{
    int go[2], failure[2];
    if (!g_unix_open_pipe(go, FD_CLOEXEC, error) || !g_unix_open_pipe(failure, FD_CLOEXEC, error))
        return NULL;
    g_autoptr(Child) child = g_new(Child, 1);
    *child = (Child){
        .program = g_strdup(argv[0]), .pid = fork(), .pidfd = -1, .go_fd = go[1], .failure_fd = failure[0]};
    if (child->pid == 0) {
        close(go[1]);
        run(argv, output_fd, gets_stdin, go[0], failure[1]);
    }
    close(go[0]);
    close(failure[1]);
    if (child->pid > 0) {
        setpgid(child->pid, child->pid);
        child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    }
    if (child->pidfd >= 0)
        return g_steal_pointer(&child);
    fail(error, LOOPLAG_ERROR_ENVIRONMENT,
         "cannot start a process: %s. Check the limits on processes and memory.", g_strerror(errno));
    return NULL;
}

int32_t child_pid(const Child *child)
{
    return child->pid;
}

/* It is left unreaped, so that its group's id cannot pass to another before child_free. */
static gboolean on_pidfd(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Child *child = data;
    siginfo_t how = {0};
    waitid(P_PID, (id_t)child->pid, &how, WEXITED | WNOWAIT);
    child->exit_source = 0;
    child->on_exit(how.si_status + (how.si_code == CLD_EXITED ? 0 : SIGNAL_STATUS), child->context);
    return G_SOURCE_REMOVE;
}

bool child_start(Child *child, ChildExitFunc on_exit, void *context, GError **error)
{
    int number = 0;
    bool has_died = write(child->go_fd, "", 1) < 0;
    if (TEMP_FAILURE_RETRY(read(child->failure_fd, &number, sizeof number)) > 0 || has_died)
        return fail(error, LOOPLAG_ERROR_COMMAND,
                    "cannot run '%s': %s. Check its name; sudo changes PATH, so a full path may be needed.",
                    child->program, g_strerror(number));
    child->on_exit = on_exit;
    child->context = context;
    child->exit_source = g_unix_fd_add(child->pidfd, G_IO_IN, on_pidfd, child);
    return true;
}

static bool group_has_ended(pid_t group)
{
    while (waitpid(-group, NULL, WNOHANG) > 0)
        continue;
    return kill(-group, 0) != 0;
}

static void end_group(pid_t group)
{
    /* Those that it orphans come to us, since a container's init may never reap them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    kill(-group, SIGTERM);
    kill(-group, SIGCONT);
    for (gint64 until_us = g_get_monotonic_time() + GRACE_US; !group_has_ended(group);
         g_usleep(GRACE_POLL_US)) {
        if (g_get_monotonic_time() > until_us) {
            kill(-group, SIGKILL);
            waitpid(group, NULL, 0);
            return;
        }
    }
}

void child_free(Child *child)
{
    if (!child)
        return;
    g_clear_handle_id(&child->exit_source, g_source_remove);
    if (child->pid > 0)
        end_group(child->pid);
    close(child->go_fd);
    close(child->failure_fd);
    if (child->pidfd >= 0)
        close(child->pidfd);
    g_free(child->program);
    g_free(child);
}
