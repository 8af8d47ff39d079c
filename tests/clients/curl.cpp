#include <curl/curl.h>

#include <memory>

#include "crowd.hpp"

using namespace ramie;
using namespace ramie::test;

namespace {

/// The body, or libcurl's message.
std::string fetch(const std::string& url) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy(curl_easy_init(), curl_easy_cleanup);
  std::string body;
  const curl_write_callback append = [](char* data, std::size_t, std::size_t size, void* text) {
    static_cast<std::string*>(text)->append(data, size);
    return size;
  };
  curl_easy_setopt(easy.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &body);
  const CURLcode code = curl_easy_perform(easy.get());
  return code == CURLE_OK ? body : std::string("failed: ") + curl_easy_strerror(code);
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "the port is given");
  constexpr int count = 1000;
  const std::string server = std::string("http://127.0.0.1:") + argv[1];
  const auto fetch_from = [&](const std::string& folder) {
    return [&, folder](int i) {
      const std::string body = fetch(server + folder + std::to_string(i));
      require(body == std::to_string(i), "request " + std::to_string(i) + " got its own answer: " + body);
    };
  };
  curl_global_init(CURL_GLOBAL_DEFAULT);
  crowd(few_threads, count, fetch_from("/meet/" + std::to_string(count) + '/'), [] {});
  time_crowd("requests", count, fetch_from("/slow/"));
  run([&] {
    const std::string body = with_timeout(20ms, [&] { return fetch(server + "/meet/2/alone"); }).value();
    require(body.starts_with("failed"), "a timeout ends a transfer");
  });
  curl_global_cleanup();
}
