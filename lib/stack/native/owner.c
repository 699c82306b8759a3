#include "stack/native/owner.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

#include "stack/native/patterns.h"

static bool is_system_library(const Module *module)
{
    static const char *const directories[] = {
        "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/lib/*-linux-*", "/usr/lib/*-linux-*", NULL};
    /* Wherever they are: conda and Nix keep their own. */
    static const char *const names[] = {
        "ld-linux*",  "ld-musl*",      "libc.so*",   "libm.so*",   "libpthread.so*",
        "libgcc_s.*", "libstdc++.so*", "libc++.so*", "libssl.so*", "libcrypto.so*",
        "libz.so*",   "libuv.so*",     "[vdso]",     NULL};
    g_autofree char *directory = g_path_get_dirname(module->path);
    return matches_any(directories, directory) || matches_any(names, module->name);
}

FrameOwner module_owner(const Module *module, RuntimeKind runtime)
{
    static const char *const packages[] = {"*/node_modules/*", "*/site-packages/*", "*/dist-packages/*",
                                           NULL};
    static const char *const extensions[] = {"*.node", "*.cpython-*.so", "*.abi3.so", NULL};
    if (runtime == RUNTIME_NATIVE || runtime == RUNTIME_GO)
        return module->is_main || !is_system_library(module) ? OWNER_APP : OWNER_SYSTEM;
    if (module->is_main)
        return OWNER_SYSTEM;
    if (matches_any(packages, module->path))
        return OWNER_DEPENDENCY;
    return matches_any(extensions, module->name) && !strstr(module->path, "/lib-dynload/") ? OWNER_APP
                                                                                           : OWNER_SYSTEM;
}

/* Our own C library serves as the list of the names that any has. */
static bool is_libc_name(const char *function)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    bool found = libc && dlsym(libc, function);
    if (libc)
        dlclose(libc);
    return found;
}

bool is_toolchain_function(const char *function, const char *source, bool is_static)
{
    static const char *const functions[] = {
        "_start",       "_start_c",  "do_system", "__libc_*", "libc_start_*",
        "__gnu_cxx::*", "std::*",    "core::*",   "alloc::*", "<std::*",
        "<core::*",     "<alloc::*", NULL};
    static const char *const sources[] = {"/usr/include/*", "/usr/lib/gcc/*", "/usr/lib/llvm*", "/rustc/*",
                                          NULL};
    if (matches_any(functions, function) || (source && matches_any(sources, source)))
        return true;
    return is_static && !source && (function[0] == '_' || is_libc_name(function));
}
