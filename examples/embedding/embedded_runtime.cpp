// A Runtime inside a program that has threads of its own. One class uses fibers; its callers are plain
// threads that know nothing of them.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

/// Finds the best price for an item by asking every supplier at once.
class PriceService {
 public:
  PriceService() {
    runtime_.go({.name = "audit"}, [this] { audit(); });
  }

  /// Any thread may call it, and may do other work before it joins the task.
  Task<int> best_price(int item) {
    return runtime_.spawn([this, item] {
      std::vector<Task<int>> quotes;
      quotes.reserve(suppliers);
      for (int supplier = 0; supplier < suppliers; ++supplier) {
        quotes.push_back(spawn([this, item, supplier] { return ask(supplier, item); }));
      }
      int best = quotes.front().join();
      for (int i = 1; i < suppliers; ++i) best = std::min(best, quotes[i].join());
      return best;
    });
  }

  /// A channel blocks a thread as it parks a fiber, so this waits for the audit's reply.
  [[nodiscard]] int lookups() const { return totals_.recv().value_or(0); }

 private:
  static constexpr int suppliers = 10;

  int ask(int supplier, int item) {
    sleep_for(5ms);  // Stands for a call over the network.
    lookups_.send(item);
    return 20 + item * 10 + (supplier + item) % suppliers;
  }

  void audit() {
    try {
      for (int seen = 0;;) select(on_recv(lookups_, [&] { ++seen; }), on_send(totals_, seen, [] {}));
    } catch (const Cancelled&) {
      std::puts("the audit ended with its runtime");
    }
  }

  Chan<int> lookups_;
  Chan<int> totals_;
  // Last, so that it is destroyed first: its fibers end while the members that they use are still there.
  Runtime runtime_{{.procs = 2}};
};

}  // namespace

int main() {
  constexpr int callers = 4;
  constexpr int items = 100;
  PriceService service;
  std::atomic<int> total = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(callers);
    for (int caller = 0; caller < callers; ++caller) {
      threads.emplace_back([&, caller] {
        for (int item = caller; item < items; item += callers) total += service.best_price(item).join();
      });
    }
  }
  std::printf("%d threads got %d prices, worth %d in all; the audit saw %d lookups\n", callers, items,
              total.load(), service.lookups());
}
