// The ten workloads that the targets are set on.

#include <array>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/answers.hpp"
#include "ramie/sockets.hpp"
#include "ramie/workloads.hpp"

namespace bench {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

void yielding(Trial& trial) {
  const Count each = trial.size / 100;
  trial.time([&] {
    const Count yields = sum_of_fibers(100, [each](int) {
      for (Count i = 0; i < each; ++i) yield();
      return each;
    });
    check(yields == 100 * each, "every fiber finished its yields");
    return yields;
  });
}

void spawning(Trial& trial) {
  trial.time([&] {
    WaitGroup group;  // A lost fiber would hang the wait, and one run twice would make the count negative.
    for (Count round = 0; round < trial.size; ++round) {
      group.add(1000);
      for (int i = 0; i < 1000; ++i) go([&group] { group.done(); });
      group.wait();
    }
    return trial.size * 1000;
  });
}

template <class Receive>
void time_round_trips(Trial& trial, Receive receive) {
  const Chan<Count> ping;
  const Chan<Count> pong;
  go([ping, pong] {
    for (const Count n : ping) pong.send(n + 1);
  });
  trial.time([&] {
    Count n = 0;
    for (Count i = 0; i < trial.size; ++i) {
      ping.send(n);
      n = receive(pong).value();
    }
    check(n == trial.size, "every round trip added one");
    return n;
  });
  ping.close();
}

void ping_pong(Trial& trial) {
  time_round_trips(trial, [](const Chan<Count>& pong) { return pong.recv(); });
}

void timeout(Trial& trial) {
  time_round_trips(trial, [](const Chan<Count>& pong) { return pong.recv_for(1s); });
}

void mpmc(Trial& trial) {
  const Count each = trial.size / 4;
  trial.time([&] {
    const Chan<Count> numbers(128);
    go([numbers, each] {
      sum_of_fibers(4, [&](int) { return send_numbers(numbers, each); });
      numbers.close();
    });
    const Count total = sum_of_fibers(4, [&](int) {
      Count sum = 0;
      for (const Count n : numbers) sum += n;
      return sum;
    });
    check(total == 4 * sum_below(each), "every number arrived once");
    return 4 * each;
  });
}

void selecting(Trial& trial) {
  const Count each = trial.size / 4;
  trial.time([&] {
    const std::array in{Chan<Count>(16), Chan<Count>(16), Chan<Count>(16), Chan<Count>(16)};
    for (const Chan<Count>& numbers : in) go([numbers, each] { send_numbers(numbers, each); });
    Count sum = 0;
    const auto add = [&](std::optional<Count> n) { sum += n.value_or(0); };
    for (Count i = 0; i < 4 * each; ++i) {
      select(on_recv(in[0], add), on_recv(in[1], add), on_recv(in[2], add), on_recv(in[3], add));
    }
    check(sum == 4 * sum_below(each), "every number arrived once");
    return 4 * each;
  });
}

void mutex(Trial& trial) {
  const Count each = trial.size / 100;
  trial.time([&] {
    Mutex lock;
    Count counter = 0;
    const Count increments = sum_of_fibers(100, [&](int) {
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

void skynet_node(const Chan<Count>& parent, Count first, Count leaves) {
  if (leaves == 1) return parent.send(first);
  const Chan<Count> children(10);
  for (int i = 0; i < 10; ++i) go([=] { skynet_node(children, first + i * (leaves / 10), leaves / 10); });
  Count sum = 0;
  for (int i = 0; i < 10; ++i) sum += children.recv().value_or(0);
  parent.send(sum);
}

void skynet(Trial& trial) {
  time_skynet(trial, [](Count leaves) {
    const Chan<Count> root(1);
    go([=] { skynet_node(root, 0, leaves); });
    return root.recv();
  });
}

Count fib_task(Count n) {
  if (n < 2) return n;
  Task<Count> left = spawn([n] { return fib_task(n - 1); });
  const Count right = fib_task(n - 2);
  return left.join() + right;
}

void fib(Trial& trial) { time_fib(trial, fib_task); }

void echo(Trial& trial) {
  const net::Address address = serve(echo_back);
  std::vector<net::TcpStream> clients;
  for (int i = 0; i < 100; ++i) round_trips(clients.emplace_back(net::dial(address).value()), 1);
  trial.time(
      [&] { return sum_of_fibers(100, [&](int i) { return round_trips(clients[i], trial.size / 100); }); });
}

}  // namespace

Workloads core_workloads() {
  return {{"yield", in_runtime<yielding>},
          {"spawn", in_runtime<spawning>},
          {"ping-pong", in_runtime<ping_pong>},
          {"mpmc", in_runtime<mpmc>},
          {"select", in_runtime<selecting>},
          {"mutex", in_runtime<mutex>},
          {"timeout", in_runtime<timeout>},
          {"skynet", in_runtime<skynet>},
          {"fib", in_runtime<fib>},
          {"echo", in_runtime<echo>}};
}

}  // namespace bench
