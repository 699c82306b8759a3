#include "stack/v8/threads.h"

#include <string.h>

#include "stack/v8/calls.h"

/* How much code threadpool.c and fs.c make, with room to spare. */
#define POOL_REACH_BYTES 4096
#define FS_REACH_BYTES 32768

static bool take_libuv(NodeModules *modules, const Module *module)
{
    if (!module->file || !elf_file_find_symbol(module->file, SYMBOLS_EXPORTED, "uv_run", &modules->run))
        return false;
    elf_file_find_symbol(module->file, SYMBOLS_EXPORTED, "uv_queue_work", &modules->queue_work);
    elf_file_find_symbol(module->file, SYMBOLS_EXPORTED, "uv_fs_open", &modules->fs_open);
    modules->libuv = module;
    return true;
}

void node_modules_locate(NodeModules *modules, const AddressSpace *space)
{
    const GPtrArray *all = address_space_modules(space);
    for (; !modules->libuv && modules->searched < all->len; modules->searched++)
        take_libuv(modules, all->pdata[modules->searched]);
}

static bool is_near(const NodeModules *modules, const Frame *frame, const ElfSymbol *symbol, uint64_t reach)
{
    uint64_t address = nameless_address(modules->libuv, frame);
    return address && address - symbol->address + reach < 2 * reach;
}

static bool is_in_libc(const Frame *frame)
{
    static const char *const modules[] = {"libc.", "libc-", "libpthread", "ld-musl"};
    static const char *const functions[] = {"clone", "clone3", "__clone", "__clone3", "start_thread", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
        if (g_str_has_prefix(frame->file, modules[i]))
            return true;
    return g_strv_contains(functions, frame->function);
}

/* The index of the function that the thread was started with; -1 on the main thread, or if it was not
 * reached. */
static int start_function(const Stack *stack)
{
    int index = (int)stack->depth - 1;
    while (index >= 0 && is_in_libc(stack->frames[index]))
        index--;
    return index >= 0 && index < (int)stack->depth - 1 && stack->frames[index]->kind == FRAME_NATIVE ? index
                                                                                                     : -1;
}

static bool is_pool_start(const NodeModules *modules, const Frame *frame)
{
    if (strcmp(frame->function, "worker") != 0)
        return is_near(modules, frame, &modules->queue_work, POOL_REACH_BYTES);
    return g_str_has_suffix(frame->file, "threadpool.c") ||
           (modules->libuv && strcmp(frame->file, modules->libuv->name) == 0);
}

static void read_pool_work(const NodeModules *modules, const Stack *stack, int start, Reading *reading)
{
    const Frame *work = stack->frames[MAX(start - 1, 0)];
    reading->pool_idle = start == 0 || strstr(work->function, "cond_wait") ||
                         strstr(work->function, "mutex_") || strstr(work->function, "uv_async_send");
    if (HAS_CALL(stack, "getaddrinfo", "getnameinfo"))
        reading->pool_work = POOL_DNS;
    else if (HAS_CALL(stack, "node::crypto::", "ncrypto::", "EVP_", "PKCS5_"))
        reading->pool_work = POOL_CRYPTO;
    else if (HAS_CALL(stack, "deflate", "inflate", "Brotli", "ZSTD_", "Zlib", "CompressionStream"))
        reading->pool_work = POOL_ZLIB;
    else if (HAS_CALL(stack, "uv__fs_") || is_near(modules, work, &modules->fs_open, FS_REACH_BYTES))
        reading->pool_work = POOL_FS;
    else
        reading->pool_work = POOL_OTHER;
}

static bool is_nodes_own(const NodeModules *modules, const Frame *frame)
{
    return strcmp(frame->file, modules->node->name) == 0 || g_str_has_prefix(frame->function, "node::");
}

static bool is_script_running(const V8State *state, const Stack *stack)
{
    if (state->traced)
        return state->script_running;
    return HAS_CALL(stack, "v8::Function::Call", "MakeCallback", "InternalCallbackScope", "Builtins_",
                    "node::SyncProcessRunner");
}

/* What follows the loop is no start-up. */
static bool is_winding_up(const Stack *stack)
{
    return HAS_CALL(stack, "node::FreeEnvironment", "~NodeMainInstance", "~WorkerThreadData",
                    "Isolate::Dispose", "::DisposeIsolate", "node::TearDownOncePerProcess");
}

void node_read_place(const NodeModules *modules, const V8State *state, const Stack *stack, Reading *reading)
{
    int start = start_function(stack);
    if (start >= 0 && is_pool_start(modules, stack->frames[start])) {
        reading->place = PLACE_POOL;
        read_pool_work(modules, stack, start, reading);
        return;
    }
    bool runs_scripts = HAS_CALL(stack, "node::Start", "node::NodeMainInstance", "node::worker::Worker::Run",
                                 "node::SpinEventLoop", "node::LoadEnvironment");
    bool script_running = is_script_running(state, stack);
    /* Outside the real loop, a uv_run is execSync's. */
    int loop = OUTERMOST_CALL(stack, "uv_run");
    bool in_loop = HAS_CALL(stack, "node::SpinEventLoop") || is_winding_up(stack) ||
                   loop > OUTERMOST_CALL(stack, "node::LoadEnvironment", "node::SyncProcessRunner");

    if (runs_scripts && !in_loop)
        reading->place = PLACE_STARTUP;
    else if (script_running)
        reading->place = PLACE_HANDLER;
    else if (reading->place == PLACE_UNKNOWN && runs_scripts)
        reading->place = PLACE_LOOP;
    else if (!state->traced && start >= 0 && is_nodes_own(modules, stack->frames[start]))
        reading->place = PLACE_HOUSEKEEPING;
}
