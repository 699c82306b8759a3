/* Text that the target controls. */
#pragma once

#define TEXT_MAX_BYTES 1024

/* A copy of at most TEXT_MAX_BYTES of `bytes` as valid UTF-8, in which control characters, line
 * separators and direction overrides are U+FFFD. Every string in the model has passed through here, so
 * none can move a terminal's cursor or break a line. Each output format still escapes its own syntax. */
char *text_printable(const char *bytes);
