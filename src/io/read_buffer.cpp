#include "src/io/read_buffer.hpp"

#include <algorithm>
#include <cstring>

namespace ramie::detail {
namespace {

constexpr std::size_t smallest = 64;   // A million quiet connections may each hold one.
constexpr std::size_t roomy = 65'536;  // Larger reads save next to nothing.

}  // namespace

std::size_t ReadBuffer::take(Buffer buffer) noexcept {
  const std::size_t count = bytes().copy(buffer.data(), buffer.size());
  drop(count);
  return count;
}

void ReadBuffer::drop(std::size_t count) noexcept {
  begin_ += count;
  if (empty() && capacity_ > roomy) *this = {};
}

void ReadBuffer::append(Bytes data) {
  if (data.size() == 0) return;
  std::memcpy(room(data.size()).data(), data.data(), data.size());
  commit(data.size());
}

void ReadBuffer::prepend(Bytes data) {
  ReadBuffer joined;
  joined.append(data);
  joined.append(bytes());
  *this = std::move(joined);
}

Buffer ReadBuffer::room(std::size_t wanted) {
  const std::string_view held = bytes();
  const bool filled_by_last_read = end_ == capacity_;
  if (held.size() + wanted > capacity_ || (filled_by_last_read && capacity_ < roomy)) {
    const std::size_t capacity = std::max({smallest, 2 * capacity_, held.size() + wanted});
    auto storage = std::make_unique_for_overwrite<char[]>(capacity);
    held.copy(storage.get(), held.size());
    storage_ = std::move(storage);
    capacity_ = capacity;
  } else if (begin_ != 0) {
    std::memmove(storage_.get(), held.data(), held.size());
  }
  begin_ = 0;
  end_ = held.size();
  return {storage_.get() + end_, capacity_ - end_};
}

}  // namespace ramie::detail
