#include "target/listing.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A server opens its loop and its listeners early, and may have a million connections after them. */
#define MAX_DESCRIPTORS 1024
#define TCP_LISTEN "0A"

/* The fields of a row of /proc/net/tcp. */
enum { FIELD_LOCAL_ADDRESS = 1, FIELD_STATE = 3, FIELD_INODE = 9, FIELD_COUNT };

static void listed_process_free(gpointer data)
{
    ListedProcess *listed = data;
    g_free(listed->program);
    g_free(listed->script);
    g_array_unref(listed->ports);
    g_free(listed);
}

static bool add_listener(GHashTable *ports, char *row)
{
    char *fields[FIELD_COUNT], *rest = NULL;
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strtok_r(i ? NULL : row, " ", &rest)))
            return false;
    const char *colon = strchr(fields[FIELD_LOCAL_ADDRESS], ':');
    if (!colon || strcmp(fields[FIELD_STATE], TCP_LISTEN) != 0)
        return false;
    g_hash_table_insert(ports, g_strdup_printf("socket:[%s]", fields[FIELD_INODE]),
                        GUINT_TO_POINTER(g_ascii_strtoull(colon + 1, NULL, 16)));
    return true;
}

/* The kernel lists the listeners first, so the connections are never read. */
static void add_listeners(GHashTable *ports, int32_t pid, const char *table)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", pid, table);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char row[256];
    bool has_titles = fgets(row, sizeof row, file) != NULL;
    while (has_titles && fgets(row, sizeof row, file) && add_listener(ports, row))
        continue;
    fclose(file);
}

/* Maps a descriptor's link to a port. `networks` holds one such table for each network namespace. */
static GHashTable *listeners_of(GHashTable *networks, const Process *process)
{
    g_autofree char *network = process_read_link(process, "ns/net");
    GHashTable *ports = g_hash_table_lookup(networks, network ? network : "");
    if (ports)
        return ports;
    ports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_listeners(ports, process_pid(process), "tcp");
    add_listeners(ports, process_pid(process), "tcp6");
    g_hash_table_insert(networks, g_strdup(network ? network : ""), ports);
    return ports;
}

static void add_port(GArray *ports, uint16_t port)
{
    guint place = 0;
    while (place < ports->len && g_array_index(ports, uint16_t, place) < port)
        place++;
    if (place == ports->len || g_array_index(ports, uint16_t, place) != port)
        g_array_insert_val(ports, place, port);
}

/* Returns whether they show a loop. */
static bool read_descriptors(const Process *process, GHashTable *networks, GArray *ports)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process_pid(process));
    g_autoptr(GDir) descriptors = g_dir_open(path, 0, NULL);
    bool has_loop = false;
    const char *number = NULL;
    for (int i = 0; descriptors && i < MAX_DESCRIPTORS && (number = g_dir_read_name(descriptors)); i++) {
        g_autofree char *name = g_strconcat("fd/", number, NULL);
        g_autofree char *link = process_read_link(process, name);
        if (!link)
            continue;
        has_loop = has_loop || g_str_equal(link, "anon_inode:[eventpoll]") ||
                   g_str_equal(link, "anon_inode:[io_uring]");
        gpointer port = g_str_has_prefix(link, "socket:")
                            ? g_hash_table_lookup(listeners_of(networks, process), link)
                            : NULL;
        if (port)
            add_port(ports, (uint16_t)GPOINTER_TO_UINT(port));
    }
    return has_loop || ports->len > 0;
}

static void add_process(GPtrArray *listing, GHashTable *networks, int32_t pid)
{
    g_autoptr(Process) process = process_open(pid, NULL);
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    ProcessUsage usage;
    struct stat directory;
    if (!process || !read_descriptors(process, networks, ports) || !process_usage(process, &usage) ||
        fstat(process_directory(process), &directory) != 0)
        return;
    ListedProcess *listed = g_new(ListedProcess, 1);
    *listed = (ListedProcess){
        .pid = pid,
        .uid = directory.st_uid,
        .program = process_program(process),
        .script = process_script(process),
        .ports = g_steal_pointer(&ports),
        .usage = usage,
    };
    g_ptr_array_add(listing, listed);
}

static gint likeliest_first(gconstpointer a, gconstpointer b)
{
    const ListedProcess *left = *(ListedProcess *const *)a, *right = *(ListedProcess *const *)b;
    if ((left->ports->len > 0) != (right->ports->len > 0))
        return left->ports->len > 0 ? -1 : 1;
    return (left->usage.cpu_ns < right->usage.cpu_ns) - (left->usage.cpu_ns > right->usage.cpu_ns);
}

GPtrArray *list_loop_processes(void)
{
    GPtrArray *listing = g_ptr_array_new_with_free_func(listed_process_free);
    g_autoptr(GHashTable) networks =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        guint64 pid = 0;
        if (g_ascii_string_to_unsigned(name, 10, 1, INT32_MAX, &pid, NULL) && (int32_t)pid != getpid())
            add_process(listing, networks, (int32_t)pid);
    }
    g_ptr_array_sort(listing, likeliest_first);
    return listing;
}
