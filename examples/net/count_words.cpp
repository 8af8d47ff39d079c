// Counts the lines, words and bytes of every file under a directory, on all processors.
//
//   count_words [directory]

#include <cstdio>
#include <exception>
#include <filesystem>
#include <string_view>
#include <vector>

#include <ramie/ramie.hpp>

using namespace ramie;
namespace fs = std::filesystem;

namespace {

struct Counts {
  std::size_t files = 0;
  std::size_t lines = 0;
  std::size_t words = 0;
  std::size_t bytes = 0;
  std::size_t failures = 0;

  friend Counts operator+(const Counts& a, const Counts& b) {
    return {a.files + b.files, a.lines + b.lines, a.words + b.words, a.bytes + b.bytes,
            a.failures + b.failures};
  }
};

Counts failure(const fs::path& path, std::error_code error) {
  std::fprintf(stderr, "count_words: %s: %s\n", path.c_str(), error.message().c_str());
  return {.failures = 1};
}

Counts count_file(const fs::path& path) {
  const Result<File> file = File::open(path);
  if (!file) return failure(path, file.error());

  Counts counts{.files = 1};
  bool in_word = false;
  char buffer[32'768];
  for (;;) {
    const Result<std::size_t> size = file->read(buffer);
    if (!size) return size.error() == Error::eof ? counts : failure(path, size.error());
    counts.bytes += *size;
    for (const char c : std::string_view(buffer, *size)) {
      const bool space = c == ' ' || (c >= '\t' && c <= '\r');
      counts.lines += c == '\n' ? 1 : 0;
      counts.words += !space && !in_word ? 1 : 0;
      in_word = !space;
    }
  }
}

Counts count_directory(const fs::path& directory) {
  std::error_code error;
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(directory, error), {});
  if (error) return failure(directory, error);

  const auto count_entry = [&](std::size_t i) {
    const fs::directory_entry& entry = entries[i];
    if (entry.is_symlink()) return Counts{};
    if (entry.is_directory()) return count_directory(entry.path());
    return entry.is_regular_file() ? count_file(entry.path()) : Counts{};
  };
  return parallel_reduce(std::size_t{0}, entries.size(), Counts{}, count_entry,
                         [](const Counts& a, const Counts& b) { return a + b; });
}

}  // namespace

int main(int argc, char** argv) try {
  const fs::path root = argc > 1 ? argv[1] : ".";
  const Counts total =
      run([&] { return fs::is_regular_file(root) ? count_file(root) : count_directory(root); });
  std::printf("%zu files, %zu lines, %zu words, %zu bytes\n", total.files, total.lines, total.words,
              total.bytes);
  return total.failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "count_words: %s\n", error.what());
  return 1;
}
