/* pprof: a gzipped protocol buffer. Messages that follow one another are read as one, with their repeated
 * fields joined, so the profile is written an entry at a time and is never whole in memory. */
#include <zlib.h>

#include "pprof.pb-c.h"
#include "report/exports.h"
#include "report/numbering.h"
#include "summary/whole_profile.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8
#define MAPPING_ID 1

typedef struct {
    FILE *out;
    z_stream gzip;
    Numbering strings, locations, functions;
} Writer;

static void compress_out(Writer *writer, Bytef *bytes, size_t size, int flush)
{
    writer->gzip.next_in = bytes;
    writer->gzip.avail_in = (uInt)size;
    do {
        Bytef compressed[16384];
        writer->gzip.next_out = compressed;
        writer->gzip.avail_out = sizeof compressed;
        deflate(&writer->gzip, flush);
        fwrite(compressed, 1, sizeof compressed - writer->gzip.avail_out, writer->out);
    } while (writer->gzip.avail_out == 0);
}

static void write_part(Writer *writer, Pprof__Profile part)
{
    part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
    g_autofree Bytef *bytes = g_malloc(pprof__profile__get_packed_size(&part));
    compress_out(writer, bytes, pprof__profile__pack(&part, bytes), Z_NO_FLUSH);
}

/* Writes one sample type of `type_count`, and its samples. */
static void write_samples(Writer *writer, const char *name, const GArray *profile, size_t type_index,
                          size_t type_count)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = numbering_of(&writer->strings, name);
    type.unit = numbering_of(&writer->strings, "nanoseconds");
    write_part(writer, (Pprof__Profile){.n_sample_type = 1, .sample_type = (Pprof__ValueType *[]){&type}});

    for (guint i = 0; i < profile->len; i++) {
        const WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        uint64_t location_ids[STACK_MAX_FRAMES];
        for (guint depth = 0; depth < entry->stack->depth; depth++)
            location_ids[depth] = numbering_of(&writer->locations, entry->stack->frames[depth]) + 1;
        int64_t values[2] = {0};
        values[type_index] = (int64_t)MIN(entry->weight_ns, INT64_MAX);

        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.n_location_id = entry->stack->depth;
        sample.location_id = location_ids;
        sample.n_value = type_count;
        sample.value = values;
        write_part(writer, (Pprof__Profile){.n_sample = 1, .sample = (Pprof__Sample *[]){&sample}});
    }
}

static void write_locations(Writer *writer)
{
    /* Says that the names are final, so that pprof looks for no binary. */
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
    write_part(writer, (Pprof__Profile){.n_mapping = 1, .mapping = (Pprof__Mapping *[]){&mapping}});

    for (guint i = 0; i < writer->locations.values->len; i++) {
        const Frame *frame = writer->locations.values->pdata[i];
        Pprof__Line line = PPROF__LINE__INIT;
        line.function_id = numbering_of(&writer->functions, frame) + 1;
        line.line = frame->line;
        Pprof__Location location = PPROF__LOCATION__INIT;
        location.id = i + 1;
        location.mapping_id = MAPPING_ID;
        location.n_line = 1;
        location.line = (Pprof__Line *[]){&line};
        write_part(writer, (Pprof__Profile){.n_location = 1, .location = (Pprof__Location *[]){&location}});
    }
}

/* With no system_name, pprof does not take "<" or "::" in a name for C++ that it should shorten. */
static void write_functions(Writer *writer)
{
    for (guint i = 0; i < writer->functions.values->len; i++) {
        const Frame *frame = writer->functions.values->pdata[i];
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = i + 1;
        function.name = numbering_of(&writer->strings, frame->function);
        function.filename = numbering_of(&writer->strings, frame->file);
        write_part(writer, (Pprof__Profile){.n_function = 1, .function = (Pprof__Function *[]){&function}});
    }
}

bool report_pprof(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) stalled = whole_stall_profile(summary);
    g_autoptr(GArray) busy = whole_busy_profile(summary);
    Writer writer = {
        .out = out,
        .strings = numbering_new(g_str_hash, g_str_equal),
        .locations = numbering_new(frame_hash, frame_equal),
        .functions = numbering_new(frame_function_hash, frame_function_equal),
    };
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    numbering_of(&writer.strings, "");

    /* Readers show the last type first. */
    write_samples(&writer, "stall", stalled, 0, busy ? 2 : 1);
    if (busy)
        write_samples(&writer, "busy", busy, 1, 2);
    write_locations(&writer);
    write_functions(&writer);
    const Overview *overview = summary_overview(summary);
    write_part(&writer, (Pprof__Profile){
                            .n_string_table = writer.strings.values->len,
                            .string_table = (char **)writer.strings.values->pdata,
                            .time_nanos = overview->from_wall_ns,
                            .duration_nanos = (int64_t)(overview->to_ns - overview->from_ns),
                        });
    compress_out(&writer, NULL, 0, Z_FINISH);

    deflateEnd(&writer.gzip);
    numbering_clear(&writer.strings);
    numbering_clear(&writer.locations);
    numbering_clear(&writer.functions);
    return true;
}
