#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "tests/chan/support.hpp"

namespace ramie::test {
namespace {

std::vector<int> drain(const Receiver<int>& channel) {
  std::vector<int> values;
  for (const int value : channel) values.push_back(value);
  return values;
}

TEST(Chan, UnbufferedSendWaitsForItsReceiver) {
  run([] {
    const Chan<int> c;
    EXPECT_EQ(c.try_send(1).error(), Error::would_block);
    auto sender = spawn_parked([c] { c.send(7); });
    EXPECT_FALSE(sender.done());
    EXPECT_EQ(c.size(), 0U);
    EXPECT_EQ(c.try_recv().value(), 7);
    sender.join();
    EXPECT_EQ(c.try_recv().error(), Error::would_block);
  });
}

TEST(Chan, BufferHoldsExactlyItsCapacityAndKeepsOrderAsItWraps) {
  const Chan<int> c(3);
  int sent = 0;
  for (int expected = 0; expected < 20; ++expected) {
    while (c.try_send(sent)) ++sent;
    ASSERT_TRUE(sent == expected + 3 && c.size() == 3 && c.capacity() == 3);
    ASSERT_TRUE(c.recv() == expected);
  }
}

TEST(Chan, WaitersAreServedInOrder) {
  run([] {
    for (const int capacity : {0, 2}) {
      const Chan<int> c(capacity);
      for (int i = 0; i < capacity; ++i) c.send(i);
      std::vector<Task<void>> tasks;
      for (int i = capacity; i < 6; ++i) tasks.push_back(spawn_parked([c, i] { c.send(i); }));
      for (int i = 0; i < 6; ++i) EXPECT_TRUE(c.recv() == i);
      for (int i = 0; i < 6; ++i) tasks.push_back(spawn_parked([c, i] { EXPECT_TRUE(c.recv() == i); }));
      for (int i = 0; i < 6; ++i) c.send(i);
      for (auto& task : tasks) task.join();
    }
  });
}

TEST(Chan, ClosedChannelDrainsThenEnds) {
  const Chan<int> c(4);
  c.send(1);
  c.send(2);
  c.close();
  c.close();
  EXPECT_TRUE(c.closed());
  EXPECT_THROW(c.send(3), ChannelClosed);
  EXPECT_EQ(c.try_send(3).error(), Error::closed);
  EXPECT_TRUE(drain(c) == std::vector({1, 2}));
  EXPECT_FALSE(c.recv());
  EXPECT_EQ(c.recv_for(1h).error(), Error::closed);
}

TEST(Chan, CloseWakesEveryBlockedReceiverAndSender) {
  run([] {
    const Chan<std::string> in;
    const Chan<std::string> out;
    std::vector<Task<void>> tasks;
    for (int i = 0; i < 5; ++i) {
      tasks.push_back(spawn_parked([in] { EXPECT_FALSE(in.recv()); }));
      tasks.push_back(spawn_parked([out] { EXPECT_THROW(out.send("lost"), ChannelClosed); }));
    }
    in.close();
    out.close();
    for (auto& task : tasks) task.join();
  });
}

TEST(Chan, FailedSendLeavesItsValue) {
  run([] {
    const Chan<std::unique_ptr<int>> c;
    auto value = std::make_unique<int>(5);
    // NOLINTBEGIN(*-use-after-move)
    EXPECT_FALSE(c.try_send(std::move(value)));
    EXPECT_EQ(c.send_for(value, 1ms).error(), Error::timed_out);
    EXPECT_FALSE(with_timeout(1ms, [&] { c.send(std::move(value)); }));
    c.close();
    EXPECT_EQ(c.send_for(std::move(value), 1h).error(), Error::closed);
    EXPECT_TRUE(value != nullptr);
    // NOLINTEND(*-use-after-move)
  });
}

TEST(Chan, TimeoutsAreNeverEarlyAndNeverOverflow) {
  run([] {
    const Chan<int> c;
    const auto start = Clock::now();
    EXPECT_EQ(c.recv_for(2ms).error(), Error::timed_out);
    EXPECT_TRUE(Clock::now() - start >= 2ms);
    EXPECT_EQ(c.recv_for(-1s).error(), Error::timed_out);
    EXPECT_EQ(c.send_until(1, start).error(), Error::timed_out);
    auto patient = spawn_parked([c] { return c.recv_for(std::chrono::hours::max()).value(); });
    c.send(3);
    EXPECT_EQ(patient.join(), 3);
  });
}

TEST(Chan, CancellationEndsOnlyWhatWouldWait) {
  run([] {
    const Chan<int> c(1);
    auto task = spawn_parked([c] {
      EXPECT_THROW(c.recv(), Cancelled);
      c.send(1);
      EXPECT_THROW(c.send(2), Cancelled);
    });
    task.cancel();
    task.join();
    EXPECT_EQ(c.try_recv().value(), 1);
    EXPECT_FALSE(c.try_recv());
  });
}

TEST(Chan, NilAndMovedFromAreNeverReady) {
  run([] {
    Chan<int> c(1);
    const Sender<int> out = std::move(c);
    // NOLINTBEGIN(*-use-after-move, *.Move)
    EXPECT_TRUE(c.is_nil() && c == Chan<int>::nil() && c.size() == 0 && c.capacity() == 0 && out && out != c);
    EXPECT_EQ(c.try_send(1).error(), Error::would_block);
    EXPECT_EQ(c.recv_for(1ms).error(), Error::timed_out);
    EXPECT_TRUE(contains(message_of<std::logic_error>([&] { c.close(); }), "nil"));
    auto stuck = spawn_parked([&] { c.send(1); });
    // NOLINTEND(*-use-after-move, *.Move)
    EXPECT_TRUE(ends_cancelled(stuck));
  });
}

template <class C>
concept CanClose = requires(C c) { c.close(); };
template <class C>
concept CanReceive = requires(C c) { c.recv(); };
static_assert(CanClose<Sender<int>> && !CanClose<Receiver<int>> && !CanReceive<Sender<int>>);
static_assert(!std::constructible_from<Chan<int>, Sender<int>> &&
              !std::constructible_from<Receiver<int>, Sender<int>> &&
              !std::constructible_from<Receiver<int>, Chan<long>> && !std::convertible_to<int, Chan<int>>);
static_assert(std::ranges::input_range<Chan<int>> && !std::ranges::sized_range<Chan<int>>);

TEST(Chan, BadCapacityIsNamed) {
  EXPECT_TRUE(contains(message_of<std::invalid_argument>([] { Chan<int>{-3}; }), "cannot be -3"));
  EXPECT_TRUE(contains(message_of<std::length_error>([] { Chan<int>{1ULL << 62}; }), "smaller capacity"));
}

TEST(Chan, CarriesOverAlignedAndRecursiveTypes) {
  struct alignas(128) Wide {
    Wide() = default;
    Wide(Wide&& other) noexcept
        : aligned(other.aligned && reinterpret_cast<std::uintptr_t>(this) % 128 == 0) {}
    bool aligned = true;
  };
  const Chan<Wide> wide(3);
  wide.send({});
  EXPECT_TRUE(wide.try_recv()->aligned);

  struct Link {
    Chan<Link> next;
  };
  const Chan<Link> first(1);
  const Chan<Link> second;
  first.send({second});
  EXPECT_TRUE(first.try_recv()->next == second);
}

TEST(Chan, LastHandleDestroysWhatIsBuffered) {
  Fuse fuse;
  {
    const Chan<Sturdy> c(3);
    for (int i = 0; i < 3; ++i) c.send({fuse, i});
    c.recv();
    c.send({fuse, 3});
    EXPECT_EQ(fuse.alive, 3);
  }
  EXPECT_EQ(fuse.alive, 0);
}

TEST(Chan, OrphanLastsUntilItsLastWaiterLeaves) {
  run([] {
    Fuse fuse;
    auto c = std::make_unique<Chan<Sturdy>>(1);
    c->send({fuse, 0});
    auto sender = spawn_parked([&] { c->send({fuse, 1}); });
    auto selector =
        spawn_parked([&] { select(on_send(*c, {fuse, 2}, [] {}), on_send(*c, {fuse, 3}, [] {})); });
    c.reset();
    EXPECT_TRUE(ends_cancelled(sender));
    EXPECT_EQ(fuse.alive, 3);
    EXPECT_TRUE(ends_cancelled(selector));
    EXPECT_EQ(fuse.alive, 0);
  });
}

TEST(Chan, ThrowingMoveLosesNothing) {
  run([] {
    Fuse fuse;
    const Chan<Fragile> c;
    auto receiver = spawn_parked([c] { return c.recv_for(1h)->id; });
    fuse.fail_after(0);
    EXPECT_THROW(c.send({fuse, 1}), MoveFailed);
    c.send({fuse, 2});
    EXPECT_EQ(receiver.join(), 2);

    const Chan<Fragile> full(1);
    full.send({fuse, 3});
    auto sender = spawn_parked([&] { full.send({fuse, 4}); });
    fuse.fail_after(0);
    EXPECT_THROW(full.recv(), MoveFailed);
    fuse.fail_after(1);  // The move of the waiting sender's value into the buffer.
    EXPECT_EQ(full.try_recv()->id, 3);
    sender.join();

    fuse.fail_after(1);  // The move into the handler's parameter.
    // NOLINTNEXTLINE(*-unnecessary-value-param)
    EXPECT_THROW(select(on_recv(full, [](std::optional<Fragile>) {})), MoveFailed);
    EXPECT_EQ(full.try_recv()->id, 4);
    EXPECT_EQ(fuse.alive, 0);
  });
}

TEST(Chan, JoinsPlainThreadsAndFibers) {
  const Chan<int> requests;
  const Chan<int> replies(2);
  Runtime runtime;
  runtime.go([requests, replies] {
    for (const int n : requests) replies.send(n * 2);
    replies.close();
  });
  const std::jthread producer([out = Sender<int>(requests)] {
    for (int i = 0; i < 200; ++i) out.send(i);
    out.close();
  });
  const std::vector<int> values = drain(replies);
  ASSERT_EQ(values.size(), 200U);
  for (int i = 0; i < 200; ++i) ASSERT_EQ(values[i], i * 2);
}

TEST(Chan, DeadlineAndWakeUpLandingTogetherLoseNoValue) {
  run([] {
    const Chan<int> c;
    auto receiver = spawn([c] {
      long sum = 0;
      for (int i = 0; !c.closed(); ++i) sum += c.recv_for(i % 7 * 3us).value_or(0);
      return sum;
    });
    long sum = 0;
    for (int i = 1; i <= scaled(5000); ++i) {
      if (c.send_for(i, i % 5 * 4us)) sum += i;
      if (i % 3 == 0) sleep_for(i % 11 * 2us);
    }
    c.close();
    EXPECT_EQ(receiver.join(), sum);
  });
}

}  // namespace
}  // namespace ramie::test
