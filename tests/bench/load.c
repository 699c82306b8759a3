/* A client on loopback that keeps its connections between short slices of load: load PORT REQUEST
 *
 * Each line of standard input is "MILLISECONDS RATE", where a rate of 0 is as fast as the server answers.
 * Each response must hold exactly one '~', at its end. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/bench/clock.h"

#define CONNECTIONS 32
#define PATIENCE_MS 30000

typedef struct {
    const char *request;
    size_t request_size;
    int epoll;
    int sockets[CONNECTIONS];
} Client;

static void send_request(const Client *client, int connection)
{
    if (write(connection, client->request, client->request_size) != (ssize_t)client->request_size)
        err(1, "cannot send a request");
}

static int response_ends(int connection)
{
    char bytes[4096];
    ssize_t size = read(connection, bytes, sizeof bytes);
    if (size <= 0)
        errx(1, "the server closed a connection, or does not answer");
    return memchr(bytes, '~', (size_t)size) != NULL;
}

static long saturate(const Client *client, long end_ns)
{
    long sent = 0;
    long answered = 0;
    for (; sent < CONNECTIONS; sent++)
        send_request(client, client->sockets[sent]);
    while (answered < sent) {
        struct epoll_event events[CONNECTIONS];
        int count = epoll_wait(client->epoll, events, CONNECTIONS, PATIENCE_MS);
        if (count <= 0)
            errx(1, "the server does not answer");
        int goes_on = now_ns() < end_ns;
        for (int i = 0; i < count; i++) {
            if (!response_ends(events[i].data.fd))
                continue;
            answered++;
            if (goes_on) {
                send_request(client, events[i].data.fd);
                sent++;
            }
        }
    }
    return answered;
}

/* A response is read only when its connection is next needed, so a slow one delays no other request. */
static long pace(const Client *client, long count, long rate)
{
    long start_ns = now_ns();
    for (long i = 0; i < count + CONNECTIONS; i++) {
        int connection = client->sockets[i % CONNECTIONS];
        while (i >= CONNECTIONS && !response_ends(connection))
            ;
        if (i >= count)
            continue;
        long due_ns = start_ns + i * NS_PER_SECOND / rate;
        struct timespec due = {.tv_sec = due_ns / NS_PER_SECOND, .tv_nsec = due_ns % NS_PER_SECOND};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        send_request(client, connection);
    }
    return count;
}

static void connect_all(Client *client, uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    for (int i = 0; i < CONNECTIONS; i++) {
        int connection = socket(AF_INET, SOCK_STREAM, 0);
        struct epoll_event event = {.events = EPOLLIN, .data.fd = connection};
        if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) ||
            setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
            setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
            epoll_ctl(client->epoll, EPOLL_CTL_ADD, connection, &event))
            err(1, "cannot connect to port %d", port);
        client->sockets[i] = connection;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: load PORT REQUEST");
    Client client = {.request = argv[2], .request_size = strlen(argv[2]), .epoll = epoll_create1(0)};
    connect_all(&client, (uint16_t)strtol(argv[1], NULL, 10));
    dprintf(STDOUT_FILENO, "{}\n");
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = NULL;
        long ms = strtol(line, &rest, 10);
        long rate = strtol(rest, NULL, 10);
        long start_ns = now_ns();
        long count =
            rate ? pace(&client, ms * rate / 1000, rate) : saturate(&client, start_ns + ms * 1000000);
        dprintf(STDOUT_FILENO, "{\"count\": %ld, \"ns\": %ld}\n", count, now_ns() - start_ns);
    }
    return 0;
}
