#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/text.h"
#include "stack/merge.h"
#include "stack/native/expression.h"
#include "stack/native/functions.h"
#include "stack/native/kernel.h"
#include "stack/native/meaning.h"
#include "stack/native/owner.h"

#define FRAME_BYTES 100

static void assert_functions(Frame *const *frames, guint depth, const char *expected)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < depth; i++)
        g_string_append_printf(names, "%s%s", i ? " " : "", frames[i]->function);
    g_assert_cmpstr(names->str, ==, expected);
}

static void test_readable_names(void)
{
    static const char *const cases[][2] = {
        {"_ZN4shop4Cart5totalEi", "shop::Cart::total"},
        {"_ZN4shop3sumIiEET_S1_.cold", "shop::sum<int>"},
        {"_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total"},
        {"parse.isra.0.cold", "parse"},
        {"read@@GLIBC_2.2.5", "read"},
        {"main.serve", "main.serve"},
        {"_Zbroken", "_Zbroken"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = function_readable_name(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }

    /* Each template argument holds the one before it twice. */
    g_autoptr(GString) doubling = g_string_new("_Z1fI1PIiiE");
    for (const char *back = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *back; back++)
        g_string_append_printf(doubling, "S0_IS%c_S%c_E", *back, *back);
    g_autofree char *cut = function_readable_name(g_string_append(doubling, "Evv")->str);
    g_assert_true(g_str_has_prefix(cut, "f<P<int, int>, P<P<"));
    g_assert_cmpuint(strlen(cut), <, 2 * TEXT_MAX_BYTES);
}

static void test_owners(void)
{
    static const struct {
        const char *path;
        bool is_main;
        RuntimeKind runtime;
        FrameOwner owner;
    } cases[] = {
        {"/usr/bin/redis-server", true, RUNTIME_NATIVE, OWNER_APP},
        {"/usr/lib/nginx/modules/ngx_http_js_module.so", false, RUNTIME_NATIVE, OWNER_APP},
        {"/usr/lib/x86_64-linux-gnu/libevent-2.1.so.7", false, RUNTIME_NATIVE, OWNER_SYSTEM},
        {"/nix/store/abc-glibc/lib/libc.so.6", false, RUNTIME_NATIVE, OWNER_SYSTEM},
        {"/app/node_modules/node/bin/node", true, RUNTIME_NODE, OWNER_SYSTEM},
        {"/opt/conda/lib/libnode.so.127", false, RUNTIME_NODE, OWNER_SYSTEM},
        {"/app/node_modules/bcrypt/bcrypt.node", false, RUNTIME_NODE, OWNER_DEPENDENCY},
        {"/app/build/Release/own.node", false, RUNTIME_NODE, OWNER_APP},
        {"/opt/py/lib-dynload/_json.cpython-312.so", false, RUNTIME_PYTHON, OWNER_SYSTEM},
        {"/venv/site-packages/numpy.libs/libblas.so", false, RUNTIME_PYTHON, OWNER_DEPENDENCY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Module module = {.path = (char *)cases[i].path,
                         .name = strrchr(cases[i].path, '/') + 1,
                         .is_main = cases[i].is_main};
        g_assert_cmpint(module_owner(&module, cases[i].runtime), ==, cases[i].owner);
    }
    g_assert_true(is_toolchain_function("std::sort<int*>", NULL, false));
    g_assert_true(is_toolchain_function("nanosleep", NULL, true));
    g_assert_false(is_toolchain_function("error", "/src/log.c", true) ||
                   is_toolchain_function("error", NULL, false));
}

static void test_expressions(void)
{
    /* As the linker describes a PLT: one more word is on the stack from the eleventh byte of a stub. */
    const Dwarf_Op plt[] = {{.atom = DW_OP_breg0 + REGISTER_SP, .number = 8},
                            {.atom = DW_OP_bregx, .number = REGISTER_PC},
                            {.atom = DW_OP_lit15},
                            {.atom = DW_OP_and},
                            {.atom = DW_OP_lit11},
                            {.atom = DW_OP_ge},
                            {.atom = DW_OP_lit3},
                            {.atom = DW_OP_shl},
                            {.atom = DW_OP_plus}};
    const uint64_t words[] = {11, 22};
    struct registers registers = {.value = {[REGISTER_SP] = 1000, [REGISTER_PC] = 0x1006}};
    ExpressionInput input = {.stack = &(StackCopy){1000, (const uint8_t *)words, sizeof words},
                             .registers = &registers};
    uint64_t value;
    g_assert_true(expression_value(&input, plt, G_N_ELEMENTS(plt), &value) && value == 1008);
    g_assert_true(expression_load(&input, plt, G_N_ELEMENTS(plt), &value) && value == 22);
    registers.value[REGISTER_PC] = 0x100b;
    g_assert_true(expression_value(&input, plt, G_N_ELEMENTS(plt), &value) && value == 1016);
    g_assert_false(expression_load(&input, plt, G_N_ELEMENTS(plt), &value));
    g_assert_false(expression_value(&input, plt + 2, 2, &value));

    const Dwarf_Op below[] = {{.atom = DW_OP_breg0 + REGISTER_SP, .number = (Dwarf_Word)-8},
                              {.atom = DW_OP_deref}};
    g_assert_false(expression_value(&input, below, 2, &value));
    input.red_zone = (StackCopy){1000 - sizeof words, (const uint8_t *)words, sizeof words};
    g_assert_true(expression_value(&input, below, 2, &value) && value == 22);
}

static void assert_kernel_frames(const char *kallsyms, const uint64_t *pcs, size_t depth,
                                 const char *expected)
{
    int fd = memfd_create("kallsyms", 0);
    g_assert_cmpint(pwrite(fd, kallsyms, strlen(kallsyms), 0), >, 0);
    g_autoptr(KernelSymbols) symbols = kernel_symbols_new(fd);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
    kernel_frames(symbols, pcs, depth, frames);
    assert_functions((Frame **)frames->pdata, frames->len, expected);
}

static void test_kernel_frames(void)
{
    const char *kallsyms =
        "700 t read_zero.isra.0\t[mem]\n100 T bpf_trace_run4\n200 t __schedule\n300 T schedule\n"
        "400 T hrtimer_interrupt\n500 T asm_sysvec_apic_timer_interrupt\n600 T vfs_read\n";
    assert_kernel_frames(kallsyms, (uint64_t[]){0x900000, 0x110, 0x210, 0x310, 0x700}, 5,
                         "schedule vfs_read");
    assert_kernel_frames(kallsyms, (uint64_t[]){0x110, 0x410, 0x510, 0x700, 0x610}, 5, "read_zero vfs_read");
    assert_kernel_frames(kallsyms, (uint64_t[]){0x110, 0x410, 0x510}, 3, "");
    assert_kernel_frames("0 T vfs_read\n0 T schedule\n", (uint64_t[]){0xffffffff81000010}, 1, "");
}

typedef struct {
    NativeFrame frames[16];
    CodeSite *sites[16];
    size_t depth;
} Scene;

static Frame *named_frame(const char *name, FrameKind kind, FrameOwner owner)
{
    return frame_new(&(Frame){.function = name, .file = "", .kind = kind, .owner = owner});
}

/* Innermost first. "c:" marks the C library, "l:" a loop's library, and "jit" is generated code. */
static Scene scene_new(const char *text)
{
    static const Module program = {.is_main = true}, libc = {0}, library = {0};
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    Scene scene = {.depth = g_strv_length(words)};
    for (size_t i = 0; i < scene.depth; i++) {
        scene.frames[i] = (NativeFrame){.sp = (i + 1) * FRAME_BYTES, .end = (i + 2) * FRAME_BYTES};
        if (strcmp(words[i], "jit") == 0)
            continue;
        bool is_system = words[i][1] == ':';
        const char *name = is_system ? words[i] + 2 : words[i];
        scene.frames[i].module = !is_system ? &program : words[i][0] == 'c' ? &libc : &library;
        scene.sites[i] = code_site_new();
        scene.sites[i]->known = known_function(name);
        g_ptr_array_add(scene.sites[i]->frames,
                        named_frame(name, FRAME_NATIVE, is_system ? OWNER_SYSTEM : OWNER_APP));
    }
    return scene;
}

static void scene_clear(Scene *scene)
{
    for (size_t i = 0; i < scene->depth; i++)
        code_site_unref(scene->sites[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static void test_places(void)
{
    static const struct {
        const char *stack;
        Place place;
    } cases[] = {
        {"c:epoll_wait aeApiPoll aeProcessEvents aeMain main", PLACE_LOOP},
        {"c:poll aeWait syncRead migrateCommand aeProcessEvents aeMain main", PLACE_HANDLER},
        {"c:epoll_wait l:epoll_dispatch l:event_base_loop main", PLACE_LOOP},
        {"c:poll on_read l:event_base_loop main", PLACE_HANDLER},
        {"c:poll l:iterate l:g_main_loop_run main", PLACE_LOOP},
        {"c:poll own_poll l:iterate l:g_main_loop_run main", PLACE_LOOP},
        {"c:poll l:g_main_context_dispatch l:iterate l:g_main_loop_run main", PLACE_HANDLER},
        {"c:epoll_wait l:uv__io_poll l:uv_run on_timer l:uv_run main", PLACE_UNKNOWN},
        {"c:poll main", PLACE_UNKNOWN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Scene) scene = scene_new(cases[i].stack);
        g_assert_cmpint(native_place(scene.frames, scene.sites, scene.depth), ==, cases[i].place);
    }
}

static Reading interpret_call(const char *stack)
{
    g_auto(Scene) scene = scene_new(stack);
    Reading reading = {0};
    native_interpret_call(scene.sites, scene.depth, &reading);
    return reading;
}

static void test_calls(void)
{
    g_assert_cmpint(interpret_call("c:poll c:send_dg c:getaddrinfo main").place, ==, PLACE_HOUSEKEEPING);
    g_assert_true(interpret_call("c:wait4 c:system main").waits_for_child);
    g_assert_false(interpret_call("c:nanosleep wait main").waits_for_child);
}

static bool is_eval(const char *function)
{
    return strcmp(function, "eval") == 0;
}

static Frame *name_stub(void *decoder G_GNUC_UNUSED, uint64_t pc G_GNUC_UNUSED)
{
    return named_frame("stub", FRAME_JS, OWNER_SYSTEM);
}

static void test_merge_order(void)
{
    g_auto(Scene) scene = scene_new("c:helper jit jit l:sort l:eval l:run");
    const ScriptFrame scripts[] = {
        {named_frame("leaf", FRAME_JS, OWNER_APP), scene.frames[0].end - FRAME_RECORD_BYTES},
        {named_frame("compiled", FRAME_JS, OWNER_APP), scene.frames[2].end - FRAME_RECORD_BYTES},
        {named_frame("inner", FRAME_JS, OWNER_APP), 0},
        {named_frame("outer", FRAME_JS, OWNER_APP), scene.frames[4].sp + 8},
        {named_frame("beyond", FRAME_JS, OWNER_APP), 9000},
    };
    g_autoptr(GArray) script_frames =
        g_array_append_vals(script_frames_new(), scripts, G_N_ELEMENTS(scripts));
    ScriptRuntime runtime = {.is_trampoline = is_eval, .name_jit = name_stub};
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(frame_unref);
    g_ptr_array_add(all, named_frame("schedule", FRAME_KERNEL, OWNER_SYSTEM));
    g_autoptr(Stack) shown = merge_frames(
        &(MergeInput){scene.frames, scene.sites, scene.depth, script_frames, &runtime, NULL}, all);
    assert_functions(shown->frames, shown->depth,
                     "schedule helper leaf stub compiled sort inner outer run beyond");
    g_assert_cmpuint(all->len, ==, shown->depth + 1);
}

static void test_unsure_caller_is_not_blamed(void)
{
    g_auto(Scene) scene = scene_new("l:no_tables serve main");
    scene.frames[0].caller_unsure = true;
    g_autoptr(GArray) no_scripts = script_frames_new();
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(frame_unref);
    g_autoptr(Stack) stack =
        merge_frames(&(MergeInput){scene.frames, scene.sites, scene.depth, no_scripts, NULL, NULL}, all);
    g_assert_cmpint(stack_culprit(stack)->precision, ==, PRECISION_UNRESOLVED);
    g_assert_null(native_api(stack));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/native/readable-names", test_readable_names);
    g_test_add_func("/native/owners", test_owners);
    g_test_add_func("/native/expressions", test_expressions);
    g_test_add_func("/native/kernel-frames", test_kernel_frames);
    g_test_add_func("/native/places", test_places);
    g_test_add_func("/native/calls", test_calls);
    g_test_add_func("/native/merge-order", test_merge_order);
    g_test_add_func("/native/unsure-caller-is-not-blamed", test_unsure_caller_is_not_blamed);
    return g_test_run();
}
