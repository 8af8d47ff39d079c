// A chat server. It drops those who stay silent or cannot keep up, and on SIGINT or SIGTERM it says goodbye
// to everyone before it stops.
//
//   chat_server [address [idle-seconds]]    127.0.0.1:7001 and 300 unless told otherwise
//
// One fiber owns the list of members, so there is no lock. Each member has a fiber that reads and one that
// writes, so a slow member holds nobody up.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t longest_line = 1000;
constexpr std::size_t outbox_size = 256;

using Seconds = std::chrono::duration<double>;

/// What a member's reader tells the room: a line, or why there will be no more.
struct Said {
  int member;
  Result<std::string> line;
};

void read_lines(int member, const net::TcpStream& peer, Seconds idle_limit, const Chan<Said>& room) {
  for (bool more = true; more;) {
    peer.set_read_deadline(idle_limit);
    Result<std::string> line = peer.read_line(longest_line);
    more = line.has_value();
    room.send({member, std::move(line)});
  }
}

void write_lines(const net::TcpStream& peer, const Chan<std::string>& outbox) {
  for (const std::string& line : outbox) {
    peer.set_write_deadline(5s);
    if (!peer.write({line, "\n"})) break;
  }
  peer.close();  // Ends the reader too.
}

/// What one member types must not drive the others' terminals.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

class Room {
 public:
  explicit Room(Seconds idle_limit) : idle_limit_(idle_limit) {}

  [[nodiscard]] const Chan<Said>& heard() const { return heard_; }

  void join(net::TcpStream peer) {
    const int id = ++last_id_;
    const Chan<std::string> outbox(outbox_size);
    fibers_.go([id, this, reader = peer.share()] { read_lines(id, reader, idle_limit_, heard_); });
    fibers_.go([outbox, writer = std::move(peer)] { write_lines(writer, outbox); });
    outboxes_.emplace(id, outbox);
    broadcast("* " + name(id) + " joined");
  }

  void hear(const Said& said) {
    const auto member = outboxes_.find(said.member);
    if (member == outboxes_.end()) return;
    if (said.line) return broadcast(name(said.member) + ": " + printable(*said.line));

    const std::error_code why = said.line.error();
    broadcast("* " + name(said.member) +
              (why == Error::timed_out         ? " was idle for too long"
               : why == IoError::line_too_long ? " sent too long a line"
                                               : " left"));
    member->second.close();
    outboxes_.erase(member);
  }

  /// Returns once every member has been written to and has gone.
  void close() {
    broadcast("* the server is stopping");
    for (const auto& member : outboxes_) member.second.close();
    while (!outboxes_.empty()) {
      const Said said = heard_.recv().value();
      if (!said.line) outboxes_.erase(said.member);
    }
  }

 private:
  static std::string name(int id) { return "guest" + std::to_string(id); }

  void broadcast(const std::string& line) {
    for (const auto& member : outboxes_) {
      if (!member.second.try_send(line)) member.second.close();  // Too far behind.
    }
  }

  Seconds idle_limit_;
  int last_id_ = 0;
  std::map<int, Chan<std::string>> outboxes_;
  Chan<Said> heard_;
  TaskGroup fibers_;
};

void accept_all(const net::TcpListener& listener, const Chan<net::TcpStream>& arrivals) {
  for (;;) {
    if (auto peer = listener.accept()) {
      arrivals.send(std::move(*peer));
    } else {
      std::fprintf(stderr, "cannot accept: %s\n", peer.error().message().c_str());
      sleep_for(100ms);
    }
  }
}

/// Returns on a signal. The subscription ends with it, so a second signal ends the process at once.
void host(Room& room, const net::TcpListener& listener) {
  const Receiver<int> stop = signals({SIGINT, SIGTERM});
  const Chan<net::TcpStream> arrivals;
  const Task<void> door = spawn([&] { accept_all(listener, arrivals); });
  std::printf("listening on %s\n", listener.local_address().to_string().c_str());
  std::fflush(stdout);

  for (bool open = true; open;) {
    select(on_recv(arrivals, [&](std::optional<net::TcpStream> peer) { room.join(std::move(peer).value()); }),
           on_recv(room.heard(), [&](std::optional<Said> said) { room.hear(said.value()); }),
           on_recv(stop, [&] { open = false; }));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const char* address = argc > 1 ? argv[1] : "127.0.0.1:7001";
  char* unread = nullptr;
  const Seconds idle_limit(std::strtod(argc > 2 ? argv[2] : "300", &unread));
  if (argc > 3 || *unread != '\0' || !(idle_limit > 0s)) {
    std::fputs("usage: chat_server [host:port [idle-seconds]]\n", stderr);
    return 2;
  }
  raise_descriptor_limit();
  return run([&] {
    const auto listener = net::listen(address);
    if (!listener) {
      std::fprintf(stderr, "cannot listen on %s: %s\n", address, listener.error().message().c_str());
      return 1;
    }
    Room room(idle_limit);
    host(room, *listener);
    listener->close();
    room.close();
    std::puts("stopped");
    return 0;
  });
}
