#include "stack/script.h"

static void script_frame_clear(gpointer data)
{
    frame_unref(((ScriptFrame *)data)->frame);
}

GArray *script_frames_new(void)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(ScriptFrame));
    g_array_set_clear_func(frames, script_frame_clear);
    return frames;
}
