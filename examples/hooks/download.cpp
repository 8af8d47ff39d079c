// Downloads many files at once with libcurl's blocking interface. Nothing in libcurl knows of fibers: linking
// ramie::hooks makes its waits park.
//
//   download FOLDER URL...

#include <curl/curl.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>

#include <ramie/ramie.hpp>

namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr int most_at_once = 200;  // Each takes four descriptors, of the usual 1,024.
constexpr auto time_limit = 5min;

/// The last part of the URL's path.
std::string file_name(std::string url) {
  url.resize(std::min(url.find_first_of("?#"), url.size()));
  std::string name = url.substr(url.rfind('/') + 1);
  return name.empty() ? "index.html" : name;
}

CURLcode transfer(const char* url, std::FILE* file) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(easy.get(), CURLOPT_URL, url);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, file);
  curl_easy_setopt(easy.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);  // As in any program with threads.
  return curl_easy_perform(easy.get());
}

/// Throws if it fails, and then leaves no file. It never overwrites one.
void download(const char* url, const fs::path& path) {
  std::FILE* file = std::fopen(path.c_str(), "wbx");
  if (file == nullptr) throw std::system_error(errno, std::generic_category(), path);
  const char* problem = nullptr;
  static_cast<void>(ramie::with_timeout(time_limit, [&] {
    const CURLcode code = transfer(url, file);
    if (code != CURLE_OK) problem = ramie::cancelled() ? "it took too long" : curl_easy_strerror(code);
  }));
  if (std::fclose(file) != 0) problem = "the file could not be written";
  if (problem == nullptr) return;
  fs::remove(path);
  throw std::runtime_error(problem);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: download FOLDER URL...\n", stderr);
    return 2;
  }
  const fs::path folder = argv[1];
  const std::span urls(argv + 2, argv + argc);
  if (std::error_code error; !fs::create_directories(folder, error) && error) {
    std::fprintf(stderr, "%s: %s\n", folder.c_str(), error.message().c_str());
    return 2;
  }

  curl_global_init(CURL_GLOBAL_DEFAULT);
  std::atomic<std::size_t> saved = 0;
  ramie::run([&] {
    ramie::TaskGroup downloads;
    downloads.set_limit(most_at_once);
    for (const char* url : urls) {
      downloads.go([&, url] {
        try {
          download(url, folder / file_name(url));
          ++saved;
        } catch (const std::exception& error) {
          std::fprintf(stderr, "%s: %s\n", url, error.what());
        }
      });
    }
  });
  curl_global_cleanup();
  std::printf("saved %zu of %zu files in %s\n", saved.load(), urls.size(), folder.c_str());
  return saved == urls.size() ? 0 : 1;
}
