#include "cmd/metrics_server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/error.h"

#define MAX_CONNECTIONS 128U
#define IDLE_TIMEOUT_S 10U
#define OPENMETRICS_TYPE "application/openmetrics-text"
#define PLAIN_TYPE "text/plain; charset=utf-8"

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

struct MetricsServer {
    int socket; /* -1 once the daemon owns it */
    char *url;
    struct MHD_Daemon *daemon;
    GMutex lock; /* held to swap or reference the two responses, never while sending */
    struct MHD_Response *openmetrics, *classic;
};

static Addresses *resolve(const char *address, GError **error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    g_autofree char *host = colon ? g_strndup(address, (gsize)(colon - address)) : g_strdup("127.0.0.1");
    bool is_bracketed = host[0] == '[' && g_str_has_suffix(host, "]");
    if (is_bracketed)
        host[strlen(host) - 1] = '\0';
    const char *name = is_bracketed ? host + 1 : host;
    if (!*name || (!is_bracketed && strchr(host, ':')) ||
        !g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL)) {
        fail(error, LOOPLAG_ERROR_INPUT,
             "--listen '%s' is not a host and a port. Write 127.0.0.1:9464 or [::1]:9464, or 0.0.0.0:9464 "
             "for every interface.",
             address);
        return NULL;
    }
    Addresses *found = NULL;
    const Addresses hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(name, port, &hints, &found);
    if (status != 0)
        fail(error, LOOPLAG_ERROR_INPUT, "cannot look up the host in --listen '%s': %s. Give an IP address.",
             address, gai_strerror(status));
    return found;
}

/* NULL, with errno set, if the kernel does not tell. */
static char *bound_url(int socket_fd, int family)
{
    struct sockaddr_storage storage;
    struct sockaddr *bound = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(socket_fd, bound, &size) != 0 ||
        getnameinfo(bound, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return NULL;
    return g_strdup_printf(family == AF_INET6 ? "http://[%s]:%s/metrics" : "http://%s:%s/metrics", host,
                           port);
}

MetricsServer *metrics_server_new(const char *address, GError **error)
{
    g_autoptr(Addresses) found = resolve(address, error);
    if (!found)
        return NULL;
    g_autoptr(MetricsServer) server = g_new0(MetricsServer, 1);
    g_mutex_init(&server->lock);
    server->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server->socket >= 0 &&
        setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(server->socket, found->ai_addr, found->ai_addrlen) == 0 &&
        listen(server->socket, SOMAXCONN) == 0)
        server->url = bound_url(server->socket, found->ai_family);
    if (!server->url) {
        fail(error, LOOPLAG_ERROR_ENVIRONMENT,
             "cannot listen on %s: %s. Choose another address with --listen.", address, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&server);
}

static struct MHD_Response *response_new(const char *body, const char *type)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), (char *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        g_error("out of memory");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    return response;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *reason)
{
    struct MHD_Response *response = response_new(reason, PLAIN_TYPE);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *body, G_GNUC_UNUSED size_t *body_size,
                              G_GNUC_UNUSED void **request)
{
    MetricsServer *server = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
    if (strcmp(path, "/metrics") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "looplag's metrics are at /metrics.\n");

    const char *accept = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    struct MHD_Response *snapshot =
        accept && strstr(accept, OPENMETRICS_TYPE) ? server->openmetrics : server->classic;
    if (!snapshot)
        return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "looplag is starting.\n");
    return MHD_queue_response(connection, MHD_HTTP_OK, snapshot);
}

bool metrics_server_start(MetricsServer *server, GError **error)
{
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
                         MHD_OPTION_LISTEN_SOCKET, server->socket, MHD_OPTION_CONNECTION_LIMIT,
                         MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END);
    server->socket = -1;
    return server->daemon ||
           fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "cannot start the HTTP server: %s. Check the limits on threads and open files.",
                g_strerror(errno));
}

const char *metrics_server_url(const MetricsServer *server)
{
    return server->url;
}

/* libmicrohttpd counts references to a response, so a connection that is sending one keeps it alive. */
static void replace_snapshot(MetricsServer *server, struct MHD_Response *openmetrics,
                             struct MHD_Response *classic)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    g_clear_pointer(&server->openmetrics, MHD_destroy_response);
    g_clear_pointer(&server->classic, MHD_destroy_response);
    server->openmetrics = openmetrics;
    server->classic = classic;
}

void metrics_server_publish(MetricsServer *server, const char *openmetrics, const char *classic)
{
    replace_snapshot(server, response_new(openmetrics, OPENMETRICS_TYPE "; version=1.0.0; charset=utf-8"),
                     response_new(classic, "text/plain; version=0.0.4; charset=utf-8"));
}

void metrics_server_free(MetricsServer *server)
{
    if (!server)
        return;
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    if (server->socket >= 0)
        close(server->socket);
    replace_snapshot(server, NULL, NULL);
    g_mutex_clear(&server->lock);
    g_free(server->url);
    g_free(server);
}
