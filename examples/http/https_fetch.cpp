// Fetches HTTPS URLs concurrently, checking each server's certificate and host name, and prints the status
// and size of each in the order given.
//
//   https_fetch [--ca authorities.pem] https://host[:port][/path]...

#include <chrono>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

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

constexpr int most_at_once = 64;
constexpr auto fetch_timeout = 30s;  // For everything from the name lookup to the last byte.
constexpr std::size_t body_limit = std::size_t{64} << 20;

using TlsStream = asio::ssl::stream<net::TcpStream>;

struct Url {
  explicit Url(std::string_view text) {
    constexpr std::string_view scheme = "https://";
    if (!text.starts_with(scheme)) throw std::invalid_argument("the URL must start with https://");
    text = text.substr(0, text.find('#')).substr(scheme.size());
    authority = text.substr(0, text.find_first_of("/?"));
    target = text.substr(authority.size());
    if (!target.starts_with('/')) target.insert(0, 1, '/');

    const bool has_port = authority.find(':') != std::string::npos && !authority.ends_with(']');
    address = has_port ? authority : authority + ":443";
    host = address.substr(0, address.rfind(':'));
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    if (host.empty()) throw std::invalid_argument("the URL has no host");
  }

  std::string authority;  // As written.
  std::string address;    // Always with a port.
  std::string host;       // With neither port nor brackets.
  std::string target;
};

/// Succeeds only with a server whose certificate is trusted and was issued for the URL's host.
void handshake(TlsStream& stream, const Url& url) {
  SSL* ssl = stream.native_handle();
  const bool is_ip = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), url.host.c_str()) == 1;
  if (!is_ip &&
      (SSL_set1_host(ssl, url.host.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, url.host.c_str()) != 1)) {
    throw std::invalid_argument("bad host name");
  }
  stream.set_verify_mode(asio::ssl::verify_peer);

  beast::error_code error;
  stream.handshake(TlsStream::client, error);
  if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
    throw std::runtime_error(std::string("bad certificate: ") + X509_verify_cert_error_string(verdict));
  }
  if (error) throw beast::system_error(error, "TLS handshake");
}

std::string fetch(const Url& url, asio::ssl::context& tls) {
  TlsStream stream(net::dial(url.address).value(), tls);
  handshake(stream, url);

  http::request<http::empty_body> request(http::verb::get, url.target, 11);
  request.set(http::field::host, url.authority);
  request.keep_alive(false);
  http::write(stream, request);

  beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.body_limit(body_limit);
  http::read(stream, buffer, parser);
  return std::to_string(parser.get().result_int()) + ", " + std::to_string(parser.get().body().size()) +
         " bytes";
}

struct Report {
  bool fetched = false;
  std::string text;
};

Report try_fetch(std::string_view url, asio::ssl::context& tls) try {
  return {true, with_timeout(fetch_timeout, [&] { return fetch(Url(url), tls); }).value()};
} catch (const std::exception& error) {
  return {false, error.what()};
}

std::vector<Report> fetch_all(std::span<char*> urls, asio::ssl::context& tls) {
  std::vector<Report> reports(urls.size());
  TaskGroup fetches;
  fetches.set_limit(most_at_once);
  for (std::size_t i = 0; i < urls.size(); ++i) fetches.go([&, i] { reports[i] = try_fetch(urls[i], tls); });
  fetches.wait();
  return reports;
}

}  // namespace

int main(int argc, char** argv) try {
  std::span<char*> urls(argv + 1, argv + argc);
  asio::ssl::context tls(asio::ssl::context::tls_client);
  tls.set_options(asio::ssl::context::no_tlsv1 | asio::ssl::context::no_tlsv1_1);
  if (urls.size() >= 2 && std::string_view(urls[0]) == "--ca") {
    beast::error_code error;
    tls.load_verify_file(urls[1], error);
    if (error) throw std::runtime_error(std::string("cannot read PEM certificates from ") + urls[1]);
    urls = urls.subspan(2);
  } else {
    tls.set_default_verify_paths();
  }
  if (urls.empty() || urls[0][0] == '-') {
    std::fputs("usage: https_fetch [--ca authorities.pem] https://host[:port][/path]...\n", stderr);
    return 2;
  }

  const std::vector<Report> reports = run([&] { return fetch_all(urls, tls); });
  int status = 0;
  for (std::size_t i = 0; i < urls.size(); ++i) {
    std::printf("%s: %s\n", urls[i], reports[i].text.c_str());
    if (!reports[i].fetched) status = 1;
  }
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "https_fetch: %s\n", error.what());
  return 1;
}
