// An echo server with a fiber for each connection.
//
//   echo_server [address]        127.0.0.1:7000 unless told otherwise; try it with `nc localhost 7000`

#include <cstdio>
#include <utility>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

void echo(const net::TcpStream& peer) {
  char buffer[2048];
  while (auto count = peer.read(buffer)) {
    if (!peer.write(buffer, *count)) break;
  }
}

int serve(const char* address) {
  const auto listener = net::listen(address);
  if (!listener) {
    std::fprintf(stderr, "cannot listen on %s: %s\n", address, listener.error().message().c_str());
    return 1;
  }
  std::printf("listening on %s\n", listener->local_address().to_string().c_str());
  std::fflush(stdout);

  for (;;) {
    if (auto peer = listener->accept()) {
      go(echo, std::move(*peer));
    } else {
      std::fprintf(stderr, "cannot accept: %s\n", peer.error().message().c_str());
      sleep_for(100ms);  // Most likely out of descriptors: the connection waits until one is free.
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  raise_descriptor_limit();
  return run([&] { return serve(argc > 1 ? argv[1] : "127.0.0.1:7000"); });
}
