// Everything that includes Beast is in this one file, because it is slow to compile.

#include <ramie/asio.hpp>

#include <openssl/x509.h>

#include <array>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <boost/beast/websocket/ssl.hpp>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

struct Connected {
  net::TcpListener listener = net::listen("127.0.0.1:0").value();
  net::TcpStream client = net::dial(listener.local_address()).value();
  net::TcpStream server = listener.accept().value();
};

/// A server's context with a new self-signed certificate.
asio::ssl::context self_signed() {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                                           EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> certificate(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), nullptr);
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_use_certificate(context.native_handle(), certificate.get());
  SSL_CTX_use_PrivateKey(context.native_handle(), key.get());
  return context;
}

TEST(AsioStream, GathersAndScattersMoreBuffersThanOneCallTakes) {
  run([] {
    Connected pair;
    std::vector<asio::const_buffer> parts(1);
    parts.resize(201, asio::const_buffer("ab", 2));
    EXPECT_EQ(asio::write(pair.client, parts), 400U);
    std::string first(1, ' ');
    std::string rest(399, ' ');
    asio::read(pair.server,
               std::array<asio::mutable_buffer, 3>{{{}, asio::buffer(first), asio::buffer(rest)}});
    EXPECT_EQ(first + rest.substr(0, 2) + rest.back(), "abab");
  });
}

TEST(AsioStream, FailsWithAsiosOwnCodes) {
  run([] {
    Connected pair;
    std::array<char, 8> bytes{};
    boost::system::error_code error;
    pair.server.set_read_deadline(1ms);
    pair.server.read_some(asio::buffer(bytes), error);
    EXPECT_EQ(error, asio::error::timed_out);
    pair.server.close();
    pair.client.read_some(asio::buffer(bytes), error);
    EXPECT_EQ(error, asio::error::eof);
    EXPECT_THROW(pair.server.write_some(asio::buffer(bytes)), boost::system::system_error);
  });
}

TEST(AsioStream, CarriesHttpAndLetsATimeoutUnwindThroughBeast) {
  run([] {
    Connected pair;
    http::request<http::string_body> sent(http::verb::post, "/upload", 11, std::string(900'000, 'x'));
    sent.prepare_payload();
    Task<void> writer = spawn([&] { http::write(pair.client, sent); });
    beast::flat_buffer buffer;
    http::request<http::string_body> received;
    http::read(pair.server, buffer, received);
    writer.join();
    EXPECT_TRUE(received.target() == "/upload" && received.body() == sent.body());
    EXPECT_EQ(with_timeout(1ms, [&] { http::read(pair.server, buffer, received); }).error(),
              Error::timed_out);
  });
}

template <class Transport>
void expect_websocket_echo(Transport& client_side, Transport& server_side) {
  Task<boost::system::error_code> server = spawn([&] {
    beast::websocket::stream<Transport&, false> socket(server_side);
    socket.accept();
    beast::flat_buffer message;
    socket.read(message);
    socket.write(message.data());
    boost::system::error_code end;
    socket.read(message, end);
    return end;
  });
  beast::websocket::stream<Transport&, false> socket(client_side);
  socket.handshake("localhost", "/");
  socket.write(asio::const_buffer("hello", 5));
  beast::flat_buffer echo;
  socket.read(echo);
  EXPECT_EQ(std::string_view(static_cast<const char*>(echo.data().data()), echo.size()), "hello");
  socket.close(beast::websocket::close_code::normal);
  EXPECT_EQ(server.join(), beast::websocket::error::closed);
}

TEST(AsioStream, CarriesWebSocketToACleanClose) {
  run([] {
    Connected pair;
    expect_websocket_echo(pair.client, pair.server);
    EXPECT_FALSE(pair.client.is_open());
  });
}

TEST(AsioStream, CarriesWebSocketOverTls) {
  run([] {
    Connected pair;
    asio::ssl::context server_context = self_signed();
    asio::ssl::context client_context(asio::ssl::context::tls_client);
    asio::ssl::stream<net::TcpStream> server(std::move(pair.server), server_context);
    asio::ssl::stream<net::TcpStream> client(std::move(pair.client), client_context);
    Task<void> accepted = spawn([&] { server.handshake(asio::ssl::stream_base::server); });
    client.handshake(asio::ssl::stream_base::client);
    accepted.join();
    expect_websocket_echo(client, server);
  });
}

/// An io_context that two threads run, and a connection from it to a Ramie stream.
class UseFiberTest : public testing::Test {
 public:
  ~UseFiberTest() override { context.stop(); }

  net::TcpStream connect() {
    const net::TcpListener listener = net::listen("127.0.0.1:0").value();
    socket.async_connect({asio::ip::address_v4::loopback(), listener.local_address().port()}, use_fiber)
        .value();
    return listener.accept().value();
  }

  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  asio::ip::tcp::socket socket{context};
  asio::steady_timer timer{context, 24h};
  std::jthread first{[this] { context.run(); }};
  std::jthread second{[this] { context.run(); }};
};

TEST_F(UseFiberTest, GivesValuesAndErrorsAsResults) {
  run([&] {
    asio::post(context, use_fiber);
    connect().write("hello").value();
    std::array<char, 5> bytes{};
    EXPECT_EQ(asio::async_read(socket, asio::buffer(bytes), use_fiber).value(), 5U);
    EXPECT_EQ(std::string_view(bytes.data(), 5), "hello");
    EXPECT_EQ(socket.async_read_some(asio::buffer(bytes), use_fiber).error(), Error::eof);
  });
}

TEST_F(UseFiberTest, ATimeoutStopsAComposedReadBeforeItsBufferIsFreed) {
  run([&] {
    const net::TcpStream peer = connect();
    const Task<void> trickle = spawn([&] {
      while (peer.write("x")) sleep_for(20us);
    });
    for (int round = 0; round < 20; ++round) {
      const auto read = with_timeout(1ms, [&] {
        std::vector<char> bytes(1 << 20);
        return asio::async_read(socket, asio::buffer(bytes), use_fiber.cancelling(socket));
      });
      ASSERT_EQ(read.error(), Error::timed_out);
    }
  });
}

TEST_F(UseFiberTest, AnOperationThatEndedDespiteCancellationGivesItsResult) {
  run([&] {
    std::stop_source stop;
    const auto start = [&](auto handler) {
      stop.request_stop();
      timer.expires_after(2ms);
      timer.async_wait(
          [done = std::move(handler)](boost::system::error_code error) mutable { done(error, 7); });
    };
    const auto call = [&] {
      return asio::async_initiate<const UseFiber<>&, void(boost::system::error_code, int)>(start, use_fiber);
    };
    EXPECT_EQ(with_stop_token(stop.get_token(), call).value_or(0), 7);
  });
}

TEST_F(UseFiberTest, ADroppedHandlerEndsTheWait) {
  const auto drop = [](auto&& /*handler*/) {};
  const auto result =
      asio::async_initiate<const UseFiber<>&, void(boost::system::error_code)>(drop, use_fiber);
  EXPECT_EQ(result.error(), std::errc::operation_canceled);
}

#if BOOST_VERSION >= 107700
TEST_F(UseFiberTest, CancellationReachesTheOperationThroughItsSlot) {
  run([&] {
    EXPECT_EQ(with_timeout(1ms, [&] { return timer.async_wait(use_fiber); }).error(), Error::timed_out);
  });
}
#endif

}  // namespace
}  // namespace ramie::test
