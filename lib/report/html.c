/* One page that works offline. The target's text reaches it only as JSON, which page.js puts into text nodes;
 * the policy lets nothing run but that script, and nothing be fetched. */
#include "model/json.h"
#include "report/exports.h"
#include "report/html_data.h"

static const unsigned char style[] = {
#include "page.css.bytes"
    0};

static const unsigned char script[] = {
#include "page.js.bytes"
    0};

static const unsigned char body[] = {
#include "page.html.bytes"
    0};

static char *sha256_base64(const unsigned char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, text, -1);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Without "<", no string can end the element that holds it. */
static int write_without_markup(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            putc(bytes[i], out);
    return 0;
}

bool report_html(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autofree char *style_hash = sha256_base64(style);
    g_autofree char *script_hash = sha256_base64(script);
    fprintf(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'sha256-%s'; "
        "script-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
        "<style>%s</style>\n%s<script id=\"data\" type=\"application/json\">",
        style_hash, script_hash, style, body);
    g_autoptr(json_t) data = html_data(summary);
    json_dump_callback(data, write_without_markup, out, JSON_COMPACT | JSON_REAL_PRECISION(12));
    fprintf(out, "</script>\n<script>%s</script>\n</html>\n", script);
    return true;
}
