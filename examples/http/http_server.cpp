// An HTTP or HTTPS server with a fiber for each connection, written as blocking Beast code. It has keep-alive
// and timeouts, and on SIGINT or SIGTERM it finishes the requests in progress before it exits.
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

#include <ramie/asio.hpp>
#include <ramie/ramie.hpp>

#include <boost/asio/ssl.hpp>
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
constexpr std::size_t first_read_size = 2048;

using Request = http::request<http::string_body>;
using Response = http::response<http::string_body>;
using TlsStream = asio::ssl::stream<net::TcpStream>;

Response text_response(http::status status, std::string text) {
  Response response(status, 11, std::move(text));
  response.set(http::field::content_type, "text/plain");
  response.content_length(response.body().size());
  return response;
}

Response wrong_method(const char* allowed) {
  Response response = text_response(http::status::method_not_allowed, "Method not allowed\n");
  response.set(http::field::allow, allowed);
  return response;
}

/// The application. It may wait for anything, since only its own connection waits with it.
Response handle(Request& request) {
  const beast::string_view path = request.target().substr(0, request.target().find('?'));
  if (path == "/echo") {
    if (request.method() != http::verb::post) return wrong_method("POST");
    return text_response(http::status::ok, std::move(request.body()));
  }
  if (path != "/" && path != "/slow") return text_response(http::status::not_found, "Not found\n");
  if (request.method() != http::verb::get && request.method() != http::verb::head)
    return wrong_method("GET, HEAD");
  if (path == "/slow") sleep_for(1s);
  return text_response(http::status::ok, "Hello, world!\n");
}

/// The answer to a request that could not be read.
Response refusal(const beast::error_code& error) {
  http::status status = http::status::bad_request;
  if (error == asio::error::timed_out) status = http::status::request_timeout;
  if (error == http::error::body_limit) status = http::status::payload_too_large;
  if (error == http::error::header_limit) status = http::status::request_header_fields_too_large;
  Response response = text_response(status, error.message() + "\n");
  response.keep_alive(false);
  return response;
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
    const auto read = [&] { buffer_.commit(stream_.read_some(buffer_.prepare(first_read_size), error)); };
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
      return send(refusal(error));
    }

    Request& request = parser.get();
    Response response = handle(request);
    response.version(request.version());
    response.keep_alive(request.keep_alive() && !stop_.stop_requested());
    if (request.method() == http::verb::head) response.body().clear();
    return send(response);
  }

  void read_body(http::request_parser<http::string_body>& parser, beast::error_code& error) {
    if (beast::iequals(parser.get()[http::field::expect], "100-continue")) {
      send(Response(http::status::continue_, 11));
    }
    http::read(stream_, buffer_, parser, error);
  }

  bool send(const Response& response) {
    beast::error_code error;
    http::write(stream_, response, error);
    return !error && response.keep_alive();
  }

  Transport& stream_;
  std::stop_token stop_;
  beast::flat_buffer buffer_;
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
  const Receiver<int> stop_signals = signals({SIGINT, SIGTERM});
  std::printf("listening on %s://%s\n", tls != nullptr ? "https" : "http",
              listener.local_address().to_string().c_str());
  std::fflush(stdout);

  std::stop_source stop;
  const Task<void> stopper = spawn([&] {
    stop_signals.recv();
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
