/* What a file's name says of whose code it holds. */
#pragma once

#include "model/frame.h"

FrameOwner library_owner(const char *file, const char *function);

bool is_import_frame(const Frame *frame);

/* A library function as it is usually written: "json.loads", "requests.get", "import". NULL if the frame is
 * in no library. */
char *library_function(const Frame *frame);
