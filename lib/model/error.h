/* The one error domain. A message is one sentence for the cause and one for the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LOOPLAG_ERROR (looplag_error_quark())

typedef enum {
    LOOPLAG_ERROR_INPUT,       /* wrong usage or bad input */
    LOOPLAG_ERROR_ENVIRONMENT, /* the machine cannot do it */
    LOOPLAG_ERROR_NO_VERDICT,  /* no loop was seen, or data was lost */
    LOOPLAG_ERROR_COMMAND,     /* the launched command failed */
} LooplagError;

GQuark looplag_error_quark(void);

/* Sets the error and returns false, for `return fail(...)`. */
bool fail(GError **error, LooplagError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
