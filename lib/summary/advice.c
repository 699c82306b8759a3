#include "summary/advice.h"

#include <string.h>

typedef struct {
    const char *api; /* a glob */
    const char *advice;
} ApiAdvice;

// clang-format off
#define TWIN(module, call, twin) {module "." call "Sync", "Use the asynchronous " twin " instead of " call "Sync."}
#define FS_PROMISE(call) TWIN("fs", call, "fs.promises." call)
#define FS(call) TWIN("fs", call, "fs." call)
#define CRYPTO(call) TWIN("crypto", call, "crypto." call)
#define ZLIB(call) TWIN("zlib", call, "zlib." call)
#define CHILD(call) TWIN("child_process", call, "child_process." call)

#define BACKTRACKING "The regular expression may be backtracking: remove nested quantifiers, or bound its input."
#define TO_THREAD "Use an asyncio library for this, or move the call to asyncio.to_thread."

/* The first match holds. */
static const ApiAdvice by_api[] = {
    FS_PROMISE("access"), FS_PROMISE("appendFile"), FS_PROMISE("chmod"), FS_PROMISE("chown"),
    FS_PROMISE("copyFile"), FS_PROMISE("cp"), FS_PROMISE("glob"), FS_PROMISE("lchown"), FS_PROMISE("link"),
    FS_PROMISE("lstat"), FS_PROMISE("lutimes"), FS_PROMISE("mkdir"), FS_PROMISE("mkdtemp"), FS_PROMISE("open"),
    FS_PROMISE("opendir"), FS_PROMISE("readdir"), FS_PROMISE("readFile"), FS_PROMISE("readlink"),
    FS_PROMISE("realpath"), FS_PROMISE("rename"), FS_PROMISE("rm"), FS_PROMISE("rmdir"), FS_PROMISE("stat"),
    FS_PROMISE("statfs"), FS_PROMISE("symlink"), FS_PROMISE("truncate"), FS_PROMISE("unlink"),
    FS_PROMISE("utimes"), FS_PROMISE("writeFile"), TWIN("fs", "exists", "fs.promises.access"),
    FS("close"), FS("fchmod"), FS("fchown"), FS("fdatasync"), FS("fstat"), FS("fsync"), FS("ftruncate"),
    FS("futimes"), FS("read"), FS("readv"), FS("write"), FS("writev"),
    CRYPTO("argon2"), CRYPTO("checkPrime"), CRYPTO("generateKey"), CRYPTO("generateKeyPair"),
    CRYPTO("generatePrime"), CRYPTO("hkdf"), CRYPTO("pbkdf2"), CRYPTO("randomFill"), CRYPTO("scrypt"),
    ZLIB("brotliCompress"), ZLIB("brotliDecompress"), ZLIB("deflate"), ZLIB("deflateRaw"), ZLIB("gunzip"),
    ZLIB("gzip"), ZLIB("inflate"), ZLIB("inflateRaw"), ZLIB("unzip"), ZLIB("zstdCompress"),
    ZLIB("zstdDecompress"),
    CHILD("exec"), CHILD("execFile"), CHILD("spawn"),
    {"fs.*Sync", "Use the same call without Sync, which is asynchronous."},
    {"crypto.*Sync", "Use the same call without Sync, which is asynchronous."},
    {"zlib.*Sync", "Use the same call without Sync, which is asynchronous."},
    {"JSON.parse", "Parse large JSON in a worker thread, or with a streaming parser."},
    {"JSON.stringify", "Serialize large JSON in a worker thread, or stream it in pieces."},
    {"RegExp*", BACKTRACKING},
    {"Atomics.wait", "Use Atomics.waitAsync, or wait in a worker thread."},
    {"re.*", BACKTRACKING},
    {"time.sleep", "Use await asyncio.sleep instead of time.sleep."},
    {"json.*", "Handle large JSON in a process pool (run_in_executor), or with a streaming parser."},
    {"subprocess.*", "Use asyncio.create_subprocess_exec, or move the call to asyncio.to_thread."},
    {"import", "Import the module at start-up, before the loop runs."},
    {"GIL", "Another thread holds the GIL: move its CPU-bound work to a process pool."},
};

static const char *const by_pattern[PATTERN_COUNT] = {
    [PATTERN_MANY_CALLBACKS] = "Many short callbacks ran in one turn: spread them over turns, or share the load among more processes.",
    [PATTERN_NEXTTICK_STARVATION] = "process.nextTick runs before any I/O: schedule the next step with setImmediate.",
    [PATTERN_PROMISE_STARVATION] = "Settled promises run before any I/O: await setImmediate from timers/promises now and then.",
};

static const char *const for_any_language[CAUSE_COUNT] = {
    [CAUSE_GC] = "Allocate less, or keep fewer objects alive: a pause grows with the live heap.",
    [CAUSE_PAGING] = "The process waited for its own memory: give it more, or turn swap off for it.",
    [CAUSE_RUNQUEUE] = "The thread waited for a CPU: lighten the host's load, or give this process more CPU weight.",
    [CAUSE_THROTTLED] = "The cgroup used up its CPU quota: raise or remove the CPU limit.",
    [CAUSE_STOPPED] = "The process was stopped or frozen: look for a debugger, a SIGSTOP or a paused container.",
};

static const char *const by_language[FRAME_KIND_COUNT][CAUSE_COUNT] = {
    [FRAME_JS] = {
        [CAUSE_CPU] = "Split the work into chunks with setImmediate, or move it to a worker thread.",
    },
    [FRAME_PYTHON] = {
        [CAUSE_CPU] = "Split the work with await asyncio.sleep(0), or move it to a process pool.",
        [CAUSE_FILE] = "Move the file I/O to asyncio.to_thread.",
        [CAUSE_NETWORK] = TO_THREAD,
        [CAUSE_CHILD] = TO_THREAD,
        [CAUSE_LOCK] = "Use asyncio's own locks and queues, or wait in asyncio.to_thread.",
        [CAUSE_SLEEP] = "Use await asyncio.sleep.",
    },
};
// clang-format on

static const char *api_advice(const char *api)
{
    for (size_t i = 0; api && i < G_N_ELEMENTS(by_api); i++)
        if (strchr(by_api[i].api, '*') ? g_pattern_match_simple(by_api[i].api, api)
                                       : strcmp(by_api[i].api, api) == 0)
            return by_api[i].advice;
    return NULL;
}

const char *stall_advice(const Stall *stall)
{
    const Frame *culprit = stall_culprit(stall);
    const char *advice = for_any_language[stall->cause];
    if (!advice)
        advice = api_advice(stall_api(stall));
    if (!advice)
        advice = by_pattern[stall->pattern];
    if (!advice && stall->cause == CAUSE_CPU && !stall->startup && stall_app_caller(stall) &&
        culprit->kind == FRAME_JS)
        advice = "Use an asynchronous form of this call, or move it to a worker thread.";
    if (!advice && culprit && !stall->startup)
        advice = by_language[culprit->kind][stall->cause];
    return advice;
}
