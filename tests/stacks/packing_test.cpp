#include <sys/socket.h>

#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <thread>

#include "tests/stacks/stacks.hpp"
#include "tests/support/process.hpp"

namespace ramie::test {
namespace {

/// A compact fiber that tells where its frame is.
class Compact {
 public:
  explicit Compact(auto body)
      : task_(spawn({.compact = true}, [this, body] {
          frame_ = __builtin_frame_address(0);
          body();
        })) {}

  void wait_until_packed() const {
    while (frame_ == nullptr) sleep_for(1ms);
    wait_until_freed(frame_);
  }
  void join() { task_.join(); }

 private:
  std::atomic<const void*> frame_{nullptr};
  Task<void> task_;
};

/// Locals that must survive: small numbers, wide ones and pointers, over several pages.
class Pattern {
 public:
  Pattern() {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] = word(i);
  }
  [[nodiscard]] bool intact() const {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      if (words_[i] != word(i)) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] std::uint64_t word(std::size_t i) const {
    return i % 3 == 0 ? detail::address_of(this) + i : (i * 0x9e3779b97f4a7c15) >> i % 64;
  }
  std::array<volatile std::uint64_t, 1'200> words_{};
};

struct Connection {
  net::TcpListener listener = net::listen("127.0.0.1:0").value();
  net::TcpStream client = net::dial(listener.local_address().to_string()).value();
  net::TcpStream server = listener.accept().value();
};

TEST(CompactFiber, WaitsLikeAnyOtherAndKeepsItsLocals) {
  const Hoard lasting = Hoard::of_lasting_guards();
  run([] {
    const Chan<std::string> in;
    const Chan<std::string> out;
    const Chan<int> chosen;
    Mutex mutex;
    Connection connection;
    std::stop_source stop;
    mutex.lock();

    const auto checked = [](auto wait) {
      return Compact([wait] {
        const Pattern pattern;
        const bool waited_well = wait();
        EXPECT_TRUE(waited_well && pattern.intact());
      });
    };
    Compact fibers[] = {
        checked([&] { return in.recv() == "in"; }),
        checked([&] { return out.send_for("out", 1h).has_value(); }),
        checked([&] {
          return select(on_recv(chosen, [](std::optional<int> v) { return v == 7; }),
                        on_timeout(1h, [] { return false; }));
        }),
        checked([&] { return std::unique_lock(mutex).owns_lock(); }),
        checked([&] {
          std::array<char, 2> text{};
          return connection.server.read_exact(text) && text[1] == 'i';
        }),
        checked([&] { return !with_stop_token(stop.get_token(), wait_for_cancellation); }),
        checked([] { return !with_timeout(1500ms, wait_for_cancellation); }),
    };
    for (const Compact& fiber : std::span(fibers).first(6)) fiber.wait_until_packed();

    in.send("in");
    EXPECT_EQ(out.recv(), "out");
    chosen.send(7);
    mutex.unlock();
    connection.client.write("hi").value();
    stop.request_stop();
    for (Compact& fiber : fibers) fiber.join();
  });
}

TEST(CompactFiber, LendsItsLocalsToChildrenWhilePacked) {
  run([] {
    const Chan<int> gate;
    Connection connection;
    Compact reader([&] {
      std::array<char, 2> text{};
      EXPECT_TRUE(spawn([&] { return connection.server.read_exact(text); }).join() && text[1] == 'i');
    });
    Compact parent([&] {
      const Pattern pattern;
      Mutex mutex;
      int intact = 0;
      TaskGroup children;
      for (int i = 0; i < 8; ++i) {
        children.go([&, gate] {
          static_cast<void>(gate.recv());
          const std::lock_guard lock(mutex);
          intact += pattern.intact() ? 1 : 0;
        });
      }
      children.wait();
      EXPECT_EQ(intact, 8);
    });
    parent.wait_until_packed();
    reader.wait_until_packed();
    gate.close();
    connection.client.write("hi").value();
    parent.join();
    reader.join();
  });
}

TEST(CompactFiber, LosesNoWriteMadeWhileItIsPackedOrUnpacked) {
  run([] {
    constexpr int writers = 2;
    const Chan<std::atomic<long>*> lent;
    const Chan<long> expected;
    Compact owner([&] {
      std::atomic<long> counter{0};
      lent.send(&counter);
      const long additions = *expected.recv();
      EXPECT_EQ(counter, additions);
    });
    std::atomic<long>* counter = *lent.recv();
    owner.wait_until_packed();

    // The writers race to unpack it, and are still writing when it is packed again.
    std::atomic<long> additions{0};
    const Clock::time_point end = Clock::now() + 700ms;
    std::array<std::jthread, writers> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        long mine = 0;
        for (; mine % 1024 != 0 || Clock::now() < end; ++mine) ++*counter;
        additions += mine;
      });
    }
    blocking([&] { threads = {}; });
    expected.send(additions);
    owner.join();
  });
}

TEST(CompactFiber, LendsALocalAsASocketOption) {
  const Hoard lasting = Hoard::of_lasting_guards();
  run([] {
    const Connection connection;
    const Chan<const linger*> lent;
    const Chan<int> done;
    Compact owner([&] {
      const linger option{.l_onoff = 1, .l_linger = 0};
      lent.send(&option);
      done.recv();
    });
    const linger* option = *lent.recv();
    owner.wait_until_packed();
    EXPECT_TRUE(connection.client.set_option(SOL_SOCKET, SO_LINGER, *option));
    done.send(0);
    owner.join();
  });
}

TEST(CompactFiber, CrowdIsSmallAndWakesInAnyOrder) {
  const Hoard lasting = Hoard::of_lasting_guards();
  run([] {
    const int fibers = under_tsan ? 200 : 15'000;
    std::vector<Chan<int>> gates(fibers);
    std::vector<const void*> frames(fibers);
    std::atomic<int> right{0};
    WaitGroup started;
    WaitGroup ended;
    started.add(fibers);
    ended.add(fibers);
    const long before = memory_in_use();
    for (int i = 0; i < fibers; ++i) {
      go({.compact = true}, [&, i] {
        const volatile int mine = i;
        frames[i] = __builtin_frame_address(0);
        started.done();
        if (gates[i].recv() == int{mine}) ++right;
        ended.done();
      });
    }
    started.wait();
    for (const void* frame : frames) wait_until_freed(frame);
    if (!under_asan && !under_tsan) {
      EXPECT_LT((memory_in_use() - before) / fibers, 1'500);
    }

    for (long step = 0; step < fibers; ++step) {
      const int i = static_cast<int>(step * 7'919 % fibers);
      gates[i].send(i);
    }
    ended.wait();
    EXPECT_EQ(right, fibers);
  });
}

}  // namespace
}  // namespace ramie::test
