#include "stack/cpython/library.h"

#include <string.h>

#define FROZEN "<frozen "

static const char *past_last(const char *text, const char *part)
{
    const char *found = g_strrstr(text, part);
    return found ? found + strlen(part) : NULL;
}

/* Each of these two gives the rest of the path, or NULL. */
static const char *inside_packages(const char *file)
{
    const char *rest = past_last(file, "/site-packages/");
    return rest ? rest : past_last(file, "/dist-packages/");
}

/* PREFIX/lib/python3.12/, under lib64 too, and PREFIX/lib/python312.zip/. */
static const char *inside_standard_library(const char *file)
{
    const char *version = past_last(file, "/lib/python3");
    if (!version && !(version = past_last(file, "/lib64/python3")))
        return NULL;
    const char *slash = version + strspn(version, ".0123456789tzip");
    return slash != version && *slash == '/' ? slash + 1 : NULL;
}

FrameOwner library_owner(const char *file, const char *function)
{
    if (inside_packages(file))
        return OWNER_DEPENDENCY;
    bool is_dataclass_method = *file == '<' && g_str_has_prefix(function, "__create_fn__.");
    bool is_standard = g_str_has_prefix(file, FROZEN) || inside_standard_library(file) || is_dataclass_method;
    return is_standard ? OWNER_SYSTEM : OWNER_APP;
}

/* A package is named by its top, where its functions are usually imported from. */
static char *module_name(const char *file)
{
    if (g_str_has_prefix(file, FROZEN))
        return g_strndup(file + strlen(FROZEN), strcspn(file + strlen(FROZEN), ">"));
    const char *rest = inside_packages(file);
    if (rest)
        return g_strndup(rest, strcspn(rest, "/."));
    if (!(rest = inside_standard_library(file)))
        return NULL;
    const char *private_part = strstr(rest, "/_");
    return g_strdelimit(g_strndup(rest, private_part ? (size_t)(private_part - rest) : strcspn(rest, ".")),
                        "/", '.');
}

bool is_import_frame(const Frame *frame)
{
    return g_str_has_prefix(frame->file, FROZEN "importlib._bootstrap");
}

char *library_function(const Frame *frame)
{
    if (is_import_frame(frame))
        return g_strdup("import");
    g_autofree char *module = module_name(frame->file);
    if (!module)
        return NULL;
    char *name = g_strconcat(module, ".", frame->function, NULL);
    if (g_str_has_suffix(name, ".__init__"))
        name[strlen(name) - strlen(".__init__")] = '\0';
    return name;
}
