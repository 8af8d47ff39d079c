#include <algorithm>
#include <span>
#include <vector>

#include "tests/stress/faults.hpp"
#include "tests/stress/scenarios.hpp"

namespace ramie::stress {
namespace {

/// Sends random bytes in random pieces, and reads them with timeouts that race their arrival.
void transfer(const Stream& from, const Stream& to, Dice& dice, auto finish) {
  std::vector<char> sent(dice.size(sanitized ? 15 : 19));
  for (char& byte : sent) byte = static_cast<char>(dice.bits());
  std::vector<char> received(sent.size() + 1);

  TaskGroup group;
  group.go([&, own = dice.fork()]() mutable {
    for (std::span<const char> left = sent; !left.empty(); dawdle(own)) {
      const std::size_t piece = std::min<std::size_t>(left.size(), own.size(17));
      const auto written = with_timeout(own.moment(), [&] { return to.write(left.first(piece)); });
      require(written || written.error() == Error::timed_out, "a write succeeds or times out");
      left = left.subspan(to.bytes_written());
    }
    finish();
  });
  std::size_t count = 0;
  for (;; dawdle(dice)) {
    const auto room = std::span(received).subspan(count);
    const auto read = [&] {
      return from.read(room.first(std::min<std::size_t>(room.size(), dice.size(16))));
    };
    const auto got = dice.one_in(2) ? read() : with_timeout(dice.moment(), read);
    if (!got && got.error() == Error::eof) break;
    require(got || got.error() == Error::timed_out, "a read succeeds or times out");
    count += got.value_or(0);
    require(count <= sent.size(), "no byte arrives twice");
  }
  received.resize(count);
  require_total(received == sent, "every byte arrives, in order");
}

void over_tcp(Dice& dice) {
  const auto listener = net::listen("127.0.0.1:0").value();
  const auto client = net::dial(listener.local_address()).value();
  const auto server = listener.accept().value();
  transfer(server, client, dice,
           [&] { require(client.shutdown_write().has_value(), "a stream shuts down"); });
  static_cast<void>(server.abort());  // Or a long run would leave every port in TIME_WAIT.
}

void over_pipe(Dice& dice) {
  auto ends = PollFd::pipe().value();
  transfer(ends.first, ends.second, dice, [&] { static_cast<void>(ends.second.close()); });
}

void close_under_reader(Dice& dice) {
  auto ends = net::UnixStream::pair().value();
  TaskGroup group;
  group.go([&] {
    std::array<char, 1> byte{};
    const auto got = ends.first.read(byte);
    require(!got && got.error() == Error::closed, "close() wakes a reader");
  });
  dawdle(dice);
  static_cast<void>(ends.first.close());
}

}  // namespace

void streams(Dice& dice) {
  constexpr std::array ways{over_tcp, over_pipe, close_under_reader};
  unless_refused([&] { ways[dice.bits() % ways.size()](dice); });
}

// A burst is too small for the kernel to drop any of it.
void datagrams(Dice& dice) {
  unless_refused([&] {
    const auto server = net::UdpSocket::bind("127.0.0.1:0").value();
    const auto client = net::UdpSocket::connect(server.local_address().to_string()).value();
    TaskGroup group;
    group.go([&, own = dice.fork()]() mutable {
      for (std::array<char, 2> buffer{};; dawdle(own)) {
        const net::Datagram got = server.recv_from(buffer).value();
        require(server.send_to(std::span(buffer).first(got.size), got.from).has_value(), "an echo is sent");
      }
    });
    for (int bursts = dice.size(4); bursts != 0; --bursts) {
      const int count = dice.size(4);
      std::array<char, 1> byte{};
      for (; byte[0] < count; ++byte[0]) require(client.send(byte).has_value(), "a datagram is sent");
      long sum = 0;
      for (int i = 0; i < count; ++i) sum += client.recv(byte).value() == 1 ? byte[0] : -count;
      require(sum == sum_below(count), "every datagram comes back");
    }
    group.cancel();
  });
}

}  // namespace ramie::stress
