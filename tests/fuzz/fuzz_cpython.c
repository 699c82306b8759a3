/* The CPython walker and decoder, on saved memory. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/cpython_replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(SavedThread))
        return 0;
    SavedThread thread;
    g_autoptr(Memory) memory = replay_open(data, size, &thread);
    Reading reading = replay_read(&thread, memory, memory);
    reading_clear(&reading);
    return 0;
}
