// A poll loop whose handler, a member of a class template, sleeps through the C++ library.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <poll.h>
#include <thread>

namespace shop
{
template <typename Price> struct Cart {
    __attribute__((noinline)) static void check_out(Price wait_ms)
    {
        std::this_thread::sleep_for(std::chrono::milliseconds(wait_ms)); // blame: check_out
    }
};
} // namespace shop

static long long now_ns()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int main()
{
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::puts("{}");
    for (;;) {
        pollfd input = {0, POLLIN, 0};
        char line[64];
        if (poll(&input, 1, 20) <= 0)
            continue;
        if (!std::fgets(line, sizeof line, stdin))
            return 0;
        long long start_ns = now_ns();
        shop::Cart<long>::check_out(std::strtol(line, nullptr, 10));
        std::printf("{\"start_ns\": %lld, \"end_ns\": %lld}\n", start_ns, now_ns());
    }
}
