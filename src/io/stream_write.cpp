#include <algorithm>
#include <array>

#include <ramie/io/stream.hpp>

#include "src/io/operation.hpp"
#include "src/io/position.hpp"
#include "src/io/transfer.hpp"

namespace ramie {
namespace {

/// What is left of one write. However that ends, it records how much went out.
class Progress {
 public:
  Progress(detail::Descriptor& descriptor, std::span<const Bytes> parts) noexcept
      : descriptor_(descriptor), parts_(parts) {
    advance(0);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { descriptor_.written.store(total_, detail::relaxed); }

  [[nodiscard]] bool done() const noexcept { return parts_.empty(); }
  [[nodiscard]] std::size_t total() const noexcept { return total_; }

  [[nodiscard]] long write_once() const noexcept {
    if (parts_.size() != 1) return write_several();
    iovec only = rest_of(0);
    return detail::write_once(descriptor_, {&only, 1});
  }

  void advance(std::size_t count) noexcept {
    total_ += count;
    offset_ += count;
    for (; !parts_.empty() && offset_ >= parts_.front().size(); parts_ = parts_.subspan(1)) {
      offset_ -= parts_.front().size();
    }
  }

 private:
  [[nodiscard]] iovec rest_of(std::size_t part) const noexcept {
    const std::size_t sent = part == 0 ? offset_ : 0;
    return {const_cast<char*>(parts_[part].data()) + sent, parts_[part].size() - sent};
  }

  /// A frame of its own, which spares the usual write some cache lines.
  [[nodiscard, gnu::noinline]] long write_several() const noexcept {
    std::array<iovec, 64> batch;  // 1 KiB of stack; more parts than this take another call.
    const std::size_t count = std::min(parts_.size(), batch.size());
    for (std::size_t i = 0; i < count; ++i) batch[i] = rest_of(i);
    return detail::write_once(descriptor_, {batch.data(), count});
  }

  detail::Descriptor& descriptor_;
  std::span<const Bytes> parts_;
  /// Into the first of the parts.
  std::size_t offset_ = 0;
  std::size_t total_ = 0;
};

}  // namespace

Result<std::size_t> Stream::write(std::span<const Bytes> parts) const {
  detail::Operation operation(descriptor(), detail::Direction::write);
  Progress progress(operation.descriptor(), parts);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  detail::undo_read_ahead(operation.descriptor());
  while (!progress.done()) {
    const Result<std::size_t> count = operation.retry([&](int) { return progress.write_once(); });
    if (!count) return count;
    if (*count == 0) return detail::os_error(-EIO);  // A device that takes nothing would be asked for ever.
    progress.advance(*count);
  }
  return progress.total();
}

std::size_t Stream::bytes_written() const noexcept { return descriptor()->written.load(detail::relaxed); }

}  // namespace ramie
