// A user's program for the sanitizers, Valgrind and gdb. Its argument names a scene: a correct one, about
// which they must keep quiet, or one with a planted fault that they must find.

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

void in_fibers(int count, auto f) {
  TaskGroup group;
  for (int i = 0; i < count; ++i) group.go({.name = "actor"}, [&f, i] { f(i); });
}

void reuse_records_stacks_and_thread_locals() {
  static thread_local int calls = 0;
  for (int i = 0; i < 600; ++i) {
    go([text = std::string(40, 'x')] {
      std::string local = text;
      keep(&local);
      errno = ++calls;
      try {
        throw std::runtime_error(local);
      } catch (const std::exception&) {
        sleep_for(10us);
      }
    });
    if (i % 20 == 0) sleep_for(1ms);
  }
}

void share_under_locks() {
  Mutex mutex;
  SharedMutex shared;
  Semaphore permit(1);
  Once once;
  Barrier barrier(4);
  std::vector<int> guarded[5];
  int turns[4] = {};
  in_fibers(4, [&](int self) {
    const auto use = [](std::vector<int>& data) {
      data.push_back(1);
      yield();
    };
    for (int i = 0; i < 30; ++i) {
      std::lock_guard{mutex}, use(guarded[0]);
      std::lock_guard{shared}, use(guarded[1]);
      std::shared_lock{shared}, turns[self] += static_cast<int>(guarded[1].size());
      permit.acquire(), use(guarded[2]), permit.release();
      once.call([&] { use(guarded[3]); });
      turns[self] += guarded[3].front();
    }
    barrier.arrive_and_wait();
    keep(&guarded[turns[(self + 1) % 4] % 4]);
  });
}

void pass_through_channels(std::size_t capacity) {
  const Chan<std::unique_ptr<std::string>> texts(capacity);
  const Chan<int> never;
  std::jthread plain_thread([texts] { texts.send(std::make_unique<std::string>(40, 't')); });
  in_fibers(4, [&](int self) {
    const auto change = [](std::optional<std::unique_ptr<std::string>> text) { **text += '!'; };
    for (int i = 0; i < 50; ++i) {
      if (self < 2) texts.send(std::make_unique<std::string>(40, 'f'));
      if (self == 2) change(texts.recv());
      if (self == 3) select(on_recv(texts, change), on_recv(never, [] {}), on_timeout(1h, [] {}));
    }
    if (self == 2) change(texts.recv());
  });
}

void order_by_join_cancellation_and_io() {
  int value = 0;
  spawn([&] { ++value; }).join();
  for (auto polled = spawn([&] { ++value; }); !polled.done() || ++value == 0;) yield();

  auto unwound = spawn([&] {
    try {
      sleep_for(1h);
    } catch (const Cancelled&) {
      ++value;
    }
  });
  ++value;
  unwound.cancel();
  unwound.join();

  auto pipe = PollFd::pipe().value();
  Event event;
  in_fibers(3, [&](int self) {
    char byte[1] = {};
    if (self == 0) ++value, pipe.second.write(byte).value();
    if (self == 1) pipe.first.read(byte).value(), ++value, event.set();
    if (self == 2) event.wait(), blocking([&] { ++value; });
  });
}

void hear_a_signal() {
  const Receiver<int> heard = signals({SIGUSR1});
  kill(getpid(), SIGUSR1);
  heard.recv();
}

void loop_and_generate() {
  std::vector<int> squares(2000);
  parallel_for(0, 2000, [&](int i) {
    if (i % 100 == 0) sleep_for(10us);
    squares[i] = i * i;
  });
  Generator<int> each([&](auto& yield) {
    for (const int square : squares) sleep_for(1us), yield(square);
  });
  for (int i = 0; i < 5; ++i) spawn([&] { each.next(); }).join();
}

void correct() {
  auto last_words = std::make_unique<int>(0);
  run([&] {
    go([&] { *last_words = 1; });
    reuse_records_stacks_and_thread_locals();
    share_under_locks();
    pass_through_channels(0);
    pass_through_channels(3);
    order_by_join_cancellation_and_io();
    hear_a_signal();
    loop_and_generate();
    keep(dump_fibers().data());
  });
  simulate({.seed = *last_words}, share_under_locks);
}

/// Two fibers on one processor write a variable, with `between` and nothing else to order them.
void race(void (*between)()) {
  run({.procs = 1}, [&] {
    int counter = 0;
    in_fibers(2, [&](int self) {
      if (self == 0) between();
      ++counter;
      keep(&counter);
      between();
      between();
    });
  });
}

[[gnu::noinline]] void park_owning_memory(const Chan<int>& never) {
  const auto owned = std::make_unique<int[]>(100);
  keep(&owned);
  never.recv();
}

[[gnu::noinline]] void join_sleeper() {
  spawn([] { sleep_for(1h); }).join();
}

void with_parked_fibers(void (*last_act)()) {
  run([&] {
    const Chan<int> never;
    go({.name = "owner"}, [never, in_closure = std::make_unique<int>(1)] { park_owning_memory(never); });
    go(join_sleeper);
    for (const char* wait : {"on a channel", "on a task", "on a sleep"}) {
      while (dump_fibers().find(wait) == std::string::npos) sleep_for(1ms);
    }
    last_act();
  });
}

[[gnu::noinline]] void spin_while_set(std::atomic<bool>& flag) {
  for (flag = true; flag;) {
  }
}

[[gnu::noinline]] void trap_and_clear(std::atomic<bool>& flag) {
  std::raise(SIGTRAP);
  flag = false;
}

/// Two fibers run, neither on its own stack.
void trap_in_generators() {
  run([] {
    const auto in_generator = [](auto f) {
      Generator<int>({.stack_size = 64 << 10}, [&](auto&) { f(); }).next();
    };
    std::atomic<bool> spinning = false;
    auto spinner = spawn({.name = "spinner"}, [&] { in_generator([&] { spin_while_set(spinning); }); });
    while (!spinning) yield();
    in_generator([&] { trap_and_clear(spinning); });
    spinner.join();
  });
}

void use_after_free() {
  run([] {
    auto owned = std::make_unique<int>(1);
    auto reader = spawn([dangling = owned.get()] { return sleep_for(1ms), *dangling; });
    owned.reset();
    std::printf("%d\n", reader.join());
  });
}

void leak() {
  run([] { in_fibers(10, [](int) { keep(new int[100]); }); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenes = {
      {"correct", correct},
      {"exit", [] { with_parked_fibers([] { std::exit(0); }); }},  // NOLINT(concurrency-mt-unsafe)
      {"trap", [] { with_parked_fibers([] { std::raise(SIGTRAP); }); }},
      {"trap_in_generators", trap_in_generators},
      {"race_across_yield", [] { race(yield); }},
      {"race_across_sleep", [] { race([] { sleep_for(1ms); }); }},
      {"use_after_free", use_after_free},
      {"leak", leak},
  };
  scenes.at(argc == 2 ? argv[1] : "")();
}
