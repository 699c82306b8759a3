/* What reading a stack costs: stack_cost COPIES COMMAND [ARG...]
 *
 * The command prints a line and then sleeps at the place to be read. Times are this process's CPU time. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "stack/stack_reader.h"
#include "target/descriptor.h"

#define WARM_SAMPLES 2000

static double cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static Process *start(char **argv)
{
    GPid pid;
    g_auto(Descriptor) output = -1;
    char byte;
    if (!g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                  NULL, &pid, NULL, &output, NULL, NULL))
        g_error("cannot start %s", argv[0]);
    while (read(output, &byte, 1) == 1 && byte != '\n')
        continue;
    g_usleep(G_USEC_PER_SEC / 10);
    return process_open(pid, NULL);
}

static RawSample sample_asleep(const Process *process)
{
    static uint8_t stack[65536];
    g_autoptr(GString) text = process_read_proc(process, "syscall");
    g_auto(GStrv) words = g_strsplit(text->str, " ", 0);
    if (g_strv_length(words) != 9)
        g_error("the command is not asleep in a syscall");
    RawSample sample = {.stack = stack};
    sample.registers.value[REGISTER_SP] = g_ascii_strtoull(words[7], NULL, 16);
    sample.registers.value[REGISTER_PC] = g_ascii_strtoull(words[8], NULL, 16);
    sample.stack_size = process_read(process, sample.registers.value[REGISTER_SP], stack, sizeof stack);
    return sample;
}

static void print_reading(const Reading *reading)
{
    for (guint i = 0; i < reading->stack->depth; i++) {
        g_autofree char *label = frame_label(reading->stack->frames[i]);
        printf("  %-10s %s\n", frame_owner_names[reading->stack->frames[i]->owner], label);
    }
    printf("%u frames; call: %s\n", reading->stack->depth, reading->api ? reading->api : "none");
}

static StackReader *measure(SymbolCache *cache, const Process *process, bool prints_stack, bool prints_times)
{
    static struct script_trace trace;
    RawSample sample = sample_asleep(process);
    double started_us = cpu_us();
    StackReader *reader = stack_reader_new(cache, process);
    const char *label = stack_reader_runtime(reader)->label;
    double opened_us = cpu_us();

    struct script_config config = {0};
    if (stack_reader_configure(reader, process_pid(process), &sample, &config)) {
        stack_reader_walk(reader, &config, &sample.registers, &trace);
        sample.script = trace.bytes;
        sample.script_size = trace.size;
    }
    g_auto(Reading) first = stack_reader_read(reader, &config, &sample);
    double first_us = cpu_us();
    for (int i = 0; prints_times && i < WARM_SAMPLES; i++) {
        Reading warm = stack_reader_read(reader, &config, &sample);
        reading_clear(&warm);
    }
    double warm_us = (cpu_us() - first_us) / WARM_SAMPLES;
    if (prints_stack)
        print_reading(&first);
    if (prints_times)
        printf("%s: open %.2f ms, first sample %.2f ms, warm sample %.1f us\n", label,
               (opened_us - started_us) / 1e3, (first_us - opened_us) / 1e3, warm_us);
    return reader;
}

static void end_process(gpointer process)
{
    kill(process_pid(process), SIGKILL);
    waitpid(process_pid(process), NULL, 0);
    process_free(process);
}

int main(int argc, char **argv)
{
    guint64 copies;
    if (argc < 3 || !g_ascii_string_to_unsigned(argv[1], 10, 1, 256, &copies, NULL)) {
        fputs("usage: stack_cost COPIES COMMAND [ARG...]\n", stderr);
        return 2;
    }
    g_autoptr(SymbolCache) cache = symbol_cache_new();
    g_autoptr(GPtrArray) processes = g_ptr_array_new_with_free_func(end_process);
    g_autoptr(GPtrArray) readers = g_ptr_array_new_with_free_func((GDestroyNotify)(void *)stack_reader_free);
    for (guint64 i = 0; i < copies; i++) {
        g_ptr_array_add(processes, start(argv + 2));
        g_ptr_array_add(readers, measure(cache, processes->pdata[i], i == 0, i == 0 || i == copies - 1));
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("peak RSS %.1f MB\n", (double)usage.ru_maxrss / 1024);
    return 0;
}
