// The greeting of examples/http/http_server.cpp, from Beast on Asio's own asynchronous loop: one thread, no
// strands, no type-erased executor, and a timeout on each request that arms no timer. Like the example, it
// formats the response itself, since Beast's serializer costs more than its parser.

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

namespace {

using Executor = asio::io_context::executor_type;
using Clock = std::chrono::steady_clock;
using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, Executor>;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

class Session : public std::enable_shared_from_this<Session> {
 public:
  explicit Session(Socket socket) : stream_(std::move(socket)), timer_(stream_.get_executor()) {}

  void start() {
    read();
    watch_deadline();
  }

 private:
  void watch_deadline() {
    timer_.expires_at(deadline_);
    timer_.async_wait([session = weak_from_this()](beast::error_code error) {
      const std::shared_ptr<Session> self = session.lock();
      if (!self || error) return;
      self->deadline_ <= Clock::now() ? self->stream_.close() : self->watch_deadline();
    });
  }

  void read() {
    deadline_ = Clock::now() + std::chrono::seconds(60);
    http::async_read(stream_, buffer_, parser_.emplace(),
                     [self = shared_from_this()](beast::error_code error, std::size_t) {
                       if (!error) self->write();
                     });
  }

  void write() {
    constexpr std::string_view body = "Hello, world!\n";
    output_.assign("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: ");
    output_.append(std::to_string(body.size())).append("\r\n");
    output_.append(parser_->keep_alive() ? "\r\n" : "Connection: close\r\n\r\n").append(body);
    asio::async_write(stream_, asio::buffer(output_),
                      [self = shared_from_this()](beast::error_code error, std::size_t) {
                        if (!error && self->parser_->keep_alive()) self->read();
                      });
  }

  Socket stream_;
  asio::steady_timer timer_;
  Clock::time_point deadline_;
  beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::string output_;
};

void accept(Acceptor& acceptor) {
  acceptor.async_accept([&](beast::error_code error, Socket socket) {
    if (!error) socket.set_option(asio::ip::tcp::no_delay(true), error);
    if (!error) std::make_shared<Session>(std::move(socket))->start();
    accept(acceptor);
  });
}

}  // namespace

int main() try {
  asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  Acceptor acceptor(context.get_executor(), {asio::ip::address_v4::loopback(), 0});
  std::printf("listening on http://127.0.0.1:%d\n", acceptor.local_endpoint().port());
  std::fflush(stdout);
  accept(acceptor);
  context.run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "beast_async_server: %s\n", error.what());
  return 1;
}
