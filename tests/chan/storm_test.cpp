// Fibers and threads race every kind of send and receive against timeouts, cancellations and closes.

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "tests/chan/support.hpp"

namespace ramie::test {
namespace {

template <class Value>
class Storm {
 public:
  Storm(Fuse& fuse, std::uint32_t seed) : fuse_(fuse), seed_(seed) {}

  void rage() {
    std::vector<Task<void>> fibers;
    fibers.reserve(8);
    for (int i = 0; i < 8; ++i) fibers.push_back(spawn({.compact = i >= 6}, [this, i] { act(i); }));
    std::jthread sender([this] { act(8); });
    std::jthread receiver([this] { act(9); });

    // The close and the cancellations land in the middle of the traffic.
    while (next_id_ < values / 2) sleep_for(50us);
    channels_.at(seed_ % channels_.size()).close();
    fibers[0].cancel();
    fibers[1].cancel();
    while (next_id_ < values) sleep_for(50us);
    for (const auto& channel : channels_) channel.close();
    for (auto& fiber : fibers) fiber.join();
    blocking([&] {
      sender.join();
      receiver.join();
    });

    for (const auto& channel : channels_) {
      while (channel.size() != 0) survive([&] { got(channel.recv()); });
    }
    EXPECT_GT(delivered_, 0);
    for (int id = 0; id < values; ++id) ASSERT_EQ(balance_[id], 0) << "value " << id << ", seed " << seed_;
  }

 private:
  static constexpr int values = scaled(2000);

  void act(int actor) {
    std::uint32_t state = seed_ * 100 + actor;
    while (next_id_ < values && !cancelled()) {
      state = state * 1664525 + 1013904223;
      const Chan<Value>& a = channels_.at((state >> 8) % channels_.size());
      const Chan<Value>& b = channels_.at((state >> 14) % channels_.size());
      const Timeout brief = (state >> 20) % 40 * 1us;
      const std::uint32_t way = (state >> 26) % 5;
      survive([&] { actor % 2 == 0 ? send(way, a, b, brief) : receive(way, a, b, brief); });
      if (way == 0) yield_quietly();
    }
  }

  static void yield_quietly() {
    const Shield shield;
    yield();
  }

  static void survive(detail::FunctionRef operation) {
    try {
      operation();
    } catch (const MoveFailed&) {     // NOLINT(*-empty-catch)
    } catch (const ChannelClosed&) {  // NOLINT(*-empty-catch)
    } catch (const Cancelled&) {      // NOLINT(*-empty-catch)
    }
  }

  void send(std::uint32_t way, const Chan<Value>& a, const Chan<Value>& b, Timeout brief) {
    const int id = next_id_++;
    if (id >= values) return;
    Value value(fuse_, id);
    const auto sent = [&] { ++balance_[id]; };
    // NOLINTBEGIN(*-use-after-move)
    if (way == 0 && a.try_send(std::move(value))) return sent();
    if (way == 1 && a.send_for(std::move(value), brief)) return sent();
    if (way == 2 && with_timeout(brief, [&] { a.send(value); })) return sent();
    ASSERT_EQ(value.id, id);
    select(on_send(a, std::move(value), sent), on_send(b, value, sent),
           on_recv(b, [&](const std::optional<Value>& other) { got(other); }), on_timeout(1ms, [] {}));
    // NOLINTEND(*-use-after-move)
  }

  void receive(std::uint32_t way, const Chan<Value>& a, const Chan<Value>& b, Timeout brief) {
    // NOLINTNEXTLINE(*-unnecessary-value-param)
    const auto take = [&](std::optional<Value> value) { got(value); };
    if (way == 0) return got(a.try_recv());
    if (way == 1) return got(a.recv_for(brief));
    if (way == 2) return (void)with_timeout(brief, [&] { got(a.recv()); });
    if (way == 3) return select(on_recv(a, take), on_recv(b, take), on_recv(after(brief), [] {}));
    select(on_recv(channels_[0], take), on_recv(channels_[1], take), on_recv(channels_[2], take));
  }

  void got(const auto& value) {
    if (!value) return;
    --balance_.at(value->id);
    ++delivered_;
  }

  Fuse& fuse_;
  std::uint32_t seed_;
  std::array<Chan<Value>, 4> channels_{Chan<Value>(0), Chan<Value>(1), Chan<Value>(5), Chan<Value>(0)};
  std::atomic<int> next_id_{0};
  std::atomic<int> delivered_{0};
  /// For each value, its successful sends less its receipts.
  std::vector<std::atomic<int>> balance_ = std::vector<std::atomic<int>>(values);
};

template <class Value>
void weather_storms() {
  run([] {
    for (std::uint32_t seed = 0; seed < 8; ++seed) {
      Fuse fuse{.fail_every = 7};
      Storm<Value>(fuse, seed).rage();
      EXPECT_EQ(fuse.alive, 0);
    }
  });
}

TEST(Storm, EachValueSentIsReceivedAndDestroyedOnce) { weather_storms<Sturdy>(); }

TEST(Storm, EachValueSentIsReceivedAndDestroyedOnceThoughMovesAndCopiesThrow) { weather_storms<Fragile>(); }

}  // namespace
}  // namespace ramie::test
