#include "model/error.h"

GQuark looplag_error_quark(void)
{
    return g_quark_from_static_string("looplag-error");
}

bool fail(GError **error, LooplagError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(LOOPLAG_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}
