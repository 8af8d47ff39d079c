// An HTTP or HTTPS server with a fiber for each connection, written as blocking Beast code. It has keep-alive
// and timeouts, and on SIGINT or SIGTERM it finishes the requests in progress before it exits. A second
// signal ends it at once.
//
//   http_server [host:port [certificate.pem key.pem]]        127.0.0.1:8080 unless told otherwise
//
//   GET /         a greeting
//   GET /slow     the same, a second later
//   POST /echo    the request's body

#include <array>
#include <chrono>
#include <cstdio>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <ramie/asio.hpp>
#include <ramie/ramie.hpp>

#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

using namespace ramie;
using namespace std::chrono_literals;

// Beast's examples call Asio `net`. Here that name is Ramie's, so Asio goes by its own.
namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

namespace {

constexpr auto idle_timeout = 60s;     // Between requests.
constexpr auto request_timeout = 10s;  // For a handshake, or to read a request and write its response.
constexpr auto linger_timeout = 500ms;
constexpr auto stop_timeout = 10s;
constexpr std::size_t body_limit = std::size_t{1} << 20;
constexpr std::size_t small_message = 2048;

using Request = http::request<http::string_body>;
using TlsStream = asio::ssl::stream<net::TcpStream>;

/// Plain text. Whatever it refers to must last as long as the request does.
struct Response {
  http::status status;
  std::string_view body;
  /// Further header lines, each with its "\r\n".
  std::string_view headers{};
};

Response wrong_method(std::string_view allow_header) {
  return {http::status::method_not_allowed, "Method not allowed\n", allow_header};
}

/// The application. It may wait for anything, since only its own connection waits with it.
Response handle(const Request& request) {
  const beast::string_view path = request.target().substr(0, request.target().find('?'));
  if (path == "/echo") {
    if (request.method() != http::verb::post) return wrong_method("Allow: POST\r\n");
    return {http::status::ok, request.body()};
  }
  if (path != "/" && path != "/slow") return {http::status::not_found, "Not found\n"};
  if (request.method() != http::verb::get && request.method() != http::verb::head) {
    return wrong_method("Allow: GET, HEAD\r\n");
  }
  if (path == "/slow") sleep_for(1s);
  return {http::status::ok, "Hello, world!\n"};
}

/// The answer to a request that could not be read.
Response refusal(const beast::error_code& error) {
  if (error == asio::error::timed_out) return {http::status::request_timeout, "The request took too long\n"};
  if (error == http::error::body_limit) return {http::status::payload_too_large, "The body is over 1 MiB\n"};
  if (error == http::error::header_limit) {
    return {http::status::request_header_fields_too_large, "The header is over 8 KiB\n"};
  }
  return {http::status::bad_request, "Malformed request\n"};
}

/// Everything before the body. `http::write` would do as well, but costs more than parsing the request did.
void format_head(std::string& out, const Response& response, std::string_view connection_header) {
  const beast::string_view reason = http::obsolete_reason(response.status);
  out.assign("HTTP/1.1 ").append(std::to_string(static_cast<int>(response.status))).append(" ");
  out.append(reason.data(), reason.size()).append("\r\nContent-Type: text/plain\r\nContent-Length: ");
  out.append(std::to_string(response.body.size())).append("\r\n");
  out.append(response.headers).append(connection_header).append("\r\n");
}

/// One client, over a `net::TcpStream` or a `TlsStream`.
template <class Transport>
class Session {
 public:
  Session(Transport& stream, std::stop_token stop) : stream_(stream), stop_(std::move(stop)) {}

  void serve() {
    while (await_request() && answer_request()) {
    }
  }

 private:
  /// Waits for the first bytes of a request. Only this wait is cut short by a stop.
  bool await_request() {
    if (buffer_.size() != 0) return true;
    stream_.lowest_layer().set_read_deadline(idle_timeout);
    beast::error_code error;
    const auto read = [&] { buffer_.commit(stream_.read_some(buffer_.prepare(small_message), error)); };
    return with_stop_token(stop_, read) && !error;
  }

  /// Gives whether the connection stays open.
  bool answer_request() {
    stream_.lowest_layer().set_deadline(request_timeout);
    http::request_parser<http::string_body> parser;
    parser.body_limit(body_limit);
    beast::error_code error;
    http::read_header(stream_, buffer_, parser, error);
    if (!error && !parser.is_done()) read_body(parser, error);
    if (error) {
      stream_.lowest_layer().set_deadline(linger_timeout);
      respond(parser.get(), refusal(error), closing);
      return false;
    }

    const Request& request = parser.get();
    const Response response = handle(request);
    const bool keep_alive = parser.keep_alive() && !stop_.stop_requested();
    const std::string_view staying = request.version() < 11 ? "Connection: keep-alive\r\n" : "";
    return respond(request, response, keep_alive ? staying : closing) && keep_alive;
  }

  void read_body(http::request_parser<http::string_body>& parser, beast::error_code& error) {
    if (beast::iequals(parser.get()[http::field::expect], "100-continue"))
      send("HTTP/1.1 100 Continue\r\n\r\n");
    http::read(stream_, buffer_, parser, error);
  }

  /// A small response is one write. A large body is not copied, so that an idle connection stays small.
  bool respond(const Request& request, const Response& response, std::string_view connection_header) {
    format_head(output_, response, connection_header);
    const std::string_view body = request.method() == http::verb::head ? "" : response.body;
    return body.size() <= small_message ? send(output_.append(body)) : send(output_) && send(body);
  }

  bool send(std::string_view bytes) {
    beast::error_code error;
    asio::write(stream_, asio::buffer(bytes.data(), bytes.size()), error);
    return !error;
  }

  static constexpr std::string_view closing = "Connection: close\r\n";

  Transport& stream_;
  std::stop_token stop_;
  beast::flat_buffer buffer_;
  std::string output_;
};

/// Closing with unread input would reset the connection, and the client might lose the last response.
void linger(const net::TcpStream& socket) {
  socket.shutdown_write();
  socket.set_deadline(linger_timeout);
  std::array<char, 1024> discarded{};
  while (socket.read(discarded)) {
  }
}

void serve_http(net::TcpStream socket, const std::stop_token& stop) {
  Session(socket, stop).serve();
  linger(socket);
}

void serve_https(net::TcpStream socket, asio::ssl::context& tls, const std::stop_token& stop) {
  socket.set_deadline(request_timeout);
  TlsStream stream(std::move(socket), tls);
  beast::error_code error;
  if (!with_stop_token(stop, [&] { stream.handshake(TlsStream::server, error); }) || error) return;
  Session(stream, stop).serve();
  stream.next_layer().set_deadline(linger_timeout);
  stream.shutdown(error);
  linger(stream.next_layer());
}

/// A failure ends this connection alone.
void serve_connection(net::TcpStream socket, asio::ssl::context* tls, const std::stop_token& stop) try {
  tls != nullptr ? serve_https(std::move(socket), *tls, stop) : serve_http(std::move(socket), stop);
} catch (const std::exception& error) {
  std::fprintf(stderr, "http_server: %s\n", error.what());
}

void serve_until_signalled(const net::TcpListener& listener, asio::ssl::context* tls) {
  std::optional<Receiver<int>> stop_signals = signals({SIGINT, SIGTERM});
  std::printf("listening on %s://%s\n", tls != nullptr ? "https" : "http",
              listener.local_address().to_string().c_str());
  std::fflush(stdout);

  std::stop_source stop;
  const Task<void> stopper = spawn([&] {
    stop_signals->recv();
    stop_signals.reset();  // A second signal has its usual effect.
    stop.request_stop();
    listener.close();
  });

  TaskGroup connections;
  while (!stop.stop_requested()) {
    if (Result<net::TcpStream> socket = listener.accept()) {
      connections.go([&, accepted = std::move(*socket)]() mutable {
        serve_connection(std::move(accepted), tls, stop.get_token());
      });
    } else if (socket.error() != Error::closed) {
      std::fprintf(stderr, "http_server: accept: %s\n", socket.error().message().c_str());
      sleep_for(100ms);  // Most likely out of descriptors, until some client leaves.
    }
  }
  const Result<void> finished = with_timeout(stop_timeout, [&] { connections.wait(); });
  std::puts(finished ? "stopped" : "stopped, cutting slow requests short");
}

asio::ssl::context load_certificate(const std::string& certificate, const std::string& key) {
  for (const std::string& path : {certificate, key}) {
    if (const auto file = File::open(path); !file) throw std::system_error(file.error(), path);
  }
  asio::ssl::context tls(asio::ssl::context::tls_server);
  tls.set_options(asio::ssl::context::no_tlsv1 | asio::ssl::context::no_tlsv1_1);
  tls.use_certificate_chain_file(certificate);
  tls.use_private_key_file(key, asio::ssl::context::pem);
  return tls;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string address = argc > 1 ? argv[1] : "127.0.0.1:8080";
  if (argc == 3 || argc > 4 || address.starts_with('-')) {
    std::fputs("usage: http_server [host:port [certificate.pem key.pem]]\n", stderr);
    return 2;
  }
  run([&] {
    std::optional<asio::ssl::context> tls;
    if (argc == 4) tls = load_certificate(argv[2], argv[3]);
    const Result<net::TcpListener> listener = net::listen(address);
    if (!listener) throw std::system_error(listener.error(), "cannot listen on " + address);
    serve_until_signalled(*listener, tls ? &*tls : nullptr);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "http_server: %s\n", error.what());
  return 1;
}
