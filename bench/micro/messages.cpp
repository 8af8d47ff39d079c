// Channels, select, timers and sockets.

#include <chrono>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "micro.hpp"

namespace micro {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

template <class Payload>
Payload take(const Chan<Payload>& open_channel) {
  return *open_channel.recv();  // NOLINT(bugprone-unchecked-optional-access)
}

template <class Payload>
void unbuffered_round_trip(State& state) {
  const Chan<Payload> ping;
  const Chan<Payload> pong;
  const auto depth = state.range(0);
  const Task<void> other = spawn([&] {
    for (auto&& payload : ping) call_at_depth(depth, [&] { pong.send(std::move(payload)); });
  });
  Payload payload;
  for (auto _ : state) {
    ping.send(std::move(payload));
    call_at_depth(depth, [&] { payload = take(pong); });  // NOLINT(*-use-after-move): it is assigned.
  }
}

template <class Payload>
void buffered_send_and_recv(State& state) {
  const Chan<Payload> channel(16);
  Payload payload;
  for (auto _ : state) {
    channel.send(std::move(payload));
    payload = take(channel);
  }
}

void make_channel(State& state) {
  for (auto _ : state) DoNotOptimize(Chan<int>(state.range(0)));
}

void select_ready(State& state) {
  const Chan<int> ready(1);
  const Chan<int> quiet;
  for (auto _ : state) {
    ready.send(1);
    select(on_recv(quiet, [] {}), on_recv(ready, [] {}));
  }
}

void select_default(State& state) {
  const Chan<int> quiet;
  for (auto _ : state) select(on_recv(quiet, [] {}), otherwise([] {}));
}

/// Times `receive` while another fiber answers each request, so that every call parks.
template <class Receive>
void wait_for_replies(State& state, Receive receive) {
  const Chan<int> requests(1);
  const Chan<int> replies(1);
  const Task<void> other = spawn([&] {
    for (const int n : requests) replies.send(n);
  });
  for (auto _ : state) {
    requests.send(1);
    receive(replies);
  }
}

void select_with_timeout(State& state) {
  wait_for_replies(state,
                   [](const Chan<int>& replies) { select(on_recv(replies, [] {}), on_timeout(1s, [] {})); });
}

void select_with_after(State& state) {
  wait_for_replies(
      state, [](const Chan<int>& replies) { select(on_recv(replies, [] {}), on_recv(after(1s), [] {})); });
}

void recv_for(State& state) {
  wait_for_replies(state, [](const Chan<int>& replies) { replies.recv_for(1s).value(); });
}

void recv_in_timeout_scope(State& state) {
  wait_for_replies(state,
                   [](const Chan<int>& replies) { with_timeout(1s, [&] { replies.recv(); }).value(); });
}

void timer_reset(State& state) {
  const Timer timer(1s);
  for (auto _ : state) timer.reset(1s);
}

void tcp_round_trip(State& state) {
  const net::TcpListener listener = net::listen("127.0.0.1:0").value();
  const net::TcpStream client = net::dial(listener.local_address()).value();
  std::vector<char> message(state.range(0));
  const Task<void> server = spawn([&listener, buffer = message]() mutable {
    const net::TcpStream stream = listener.accept().value();
    while (const auto n = stream.read(buffer)) stream.write(std::span(buffer).first(*n)).value();
  });
  for (auto _ : state) {
    client.write(message).value();
    client.read_exact(message).value();
  }
}

[[maybe_unused]] const bool messages_registered = [] {
  for_each_payload([]<class Payload>(const std::string& payload) {
    add_on_fiber("chan/round_trip/" + payload, unbuffered_round_trip<Payload>)->Apply(call_depths);
    add_on_fiber("chan/buffered/" + payload, buffered_send_and_recv<Payload>);
  });
  add_on_fiber("chan/make", make_channel)->ArgName("capacity")->Arg(0)->Arg(128);
  add_on_fiber("select/ready", select_ready);
  add_on_fiber("select/default", select_default);
  add_on_fiber("timeout/select", select_with_timeout);
  add_on_fiber("timeout/after", select_with_after);
  add_on_fiber("timeout/recv_for", recv_for);
  add_on_fiber("timeout/scope", recv_in_timeout_scope);
  add_on_fiber("timeout/timer_reset", timer_reset);
  add_on_fiber("net/tcp_round_trip", tcp_round_trip)->ArgName("bytes")->Arg(32)->Arg(16'384);
  return true;
}();

}  // namespace
}  // namespace micro
