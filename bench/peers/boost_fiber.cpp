// Boost.Fiber's side of the comparison. It has neither select nor sockets.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/unbuffered_channel.hpp>

#include "harness/answers.hpp"
#include "harness/harness.hpp"
#include "peers/boost_fiber_setup.hpp"

namespace bench {
namespace {

using Buffered = fibers::buffered_channel<Count>;
using Unbuffered = fibers::unbuffered_channel<Count>;

/// Runs `count` copies of `body` at once and adds up their results.
template <class Body>
Count sum_of_fibers(int count, Body body) {
  std::atomic<Count> sum = 0;
  std::vector<fibers::fiber> all;
  all.reserve(count);
  for (int i = 0; i < count; ++i) all.push_back(start([&] { sum += body(); }));
  for (fibers::fiber& fiber : all) fiber.join();
  return sum;
}

void yielding(Trial& trial) {
  const Count each = trial.size / 100;
  trial.time([&] {
    const Count yields = sum_of_fibers(100, [each] {
      for (Count i = 0; i < each; ++i) boost::this_fiber::yield();
      return each;
    });
    check(yields == 100 * each, "every fiber finished its yields");
    return yields;
  });
}

void spawning(Trial& trial) {
  trial.time([&] {
    std::vector<fibers::fiber> all(1000);
    for (Count round = 0; round < trial.size; ++round) {
      for (fibers::fiber& fiber : all) fiber = start([] {});
      for (fibers::fiber& fiber : all) fiber.join();
    }
    return trial.size * 1000;
  });
}

template <class Channel, class Receive>
void time_round_trips(Trial& trial, Channel& ping, Channel& pong, Receive receive) {
  fibers::fiber incrementer = start([&] {
    for (const Count n : ping) pong.push(n + 1);
  });
  trial.time([&] {
    Count n = 0;
    for (Count i = 0; i < trial.size; ++i) {
      ping.push(n);
      check(receive(n) == fibers::channel_op_status::success, "the reply came");
    }
    check(n == trial.size, "every round trip added one");
    return n;
  });
  ping.close();
  incrementer.join();
}

void ping_pong(Trial& trial) {
  Unbuffered ping;
  Unbuffered pong;
  time_round_trips(trial, ping, pong, [&](Count& n) { return pong.pop(n); });
}

void timeout(Trial& trial) {
  Unbuffered ping;
  Unbuffered pong;
  time_round_trips(trial, ping, pong,
                   [&](Count& n) { return pong.pop_wait_for(n, std::chrono::seconds(1)); });
}

void mpmc(Trial& trial) {
  const Count each = trial.size / 4;
  trial.time([&] {
    Buffered numbers(128);
    fibers::fiber senders = start([&] {
      sum_of_fibers(4, [&] {
        for (Count i = 0; i < each; ++i) numbers.push(i);
        return each;
      });
      numbers.close();
    });
    const Count total = sum_of_fibers(4, [&] {
      Count sum = 0;
      for (const Count n : numbers) sum += n;
      return sum;
    });
    senders.join();
    check(total == 4 * sum_below(each), "every number arrived once");
    return 4 * each;
  });
}

void mutex(Trial& trial) {
  const Count each = trial.size / 100;
  trial.time([&] {
    fibers::mutex lock;
    Count counter = 0;
    const Count increments = sum_of_fibers(100, [&] {
      for (Count i = 0; i < each; ++i) {
        const std::lock_guard guard(lock);
        ++counter;
      }
      return each;
    });
    check(counter == increments, "no increment was lost");
    return counter;
  });
}

// In the trees a child is dispatched, that is, run at once, which keeps the fewest stacks alive.
Count skynet_node(Count first, Count leaves) {
  if (leaves == 1) return first;
  Buffered sums(16);  // The capacity must be a power of two.
  std::array<fibers::fiber, 10> children;
  for (int i = 0; i < 10; ++i) {
    children[i] = start([&, i] { sums.push(skynet_node(first + i * (leaves / 10), leaves / 10)); },
                        fibers::launch::dispatch);
  }
  Count sum = 0;
  for (int i = 0; i < 10; ++i) sum += sums.value_pop();
  for (fibers::fiber& child : children) child.join();
  return sum;
}

void skynet(Trial& trial) {
  time_skynet(trial, [](Count leaves) { return skynet_node(0, leaves); });
}

Count fib_task(Count n) {
  if (n < 2) return n;
  Count left = 0;
  fibers::fiber child = start([&] { left = fib_task(n - 1); }, fibers::launch::dispatch);
  const Count right = fib_task(n - 2);
  child.join();
  return left + right;
}

void fib(Trial& trial) { time_fib(trial, fib_task); }

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const int status = run_command({argv, argv + argc}, {{"yield", in_order<yielding>},
                                                       {"spawn", in_order<spawning>},
                                                       {"ping-pong", in_order<ping_pong>},
                                                       {"mpmc", in_order<mpmc>},
                                                       {"mutex", in_order<mutex>},
                                                       {"timeout", in_order<timeout>},
                                                       {"skynet", depth_first<skynet>},
                                                       {"fib", depth_first<fib>}});
  std::fflush(stdout);
  std::_Exit(status);  // The helper threads still use this thread's scheduler.
}
