#pragma once

// The parameter types of IO. They borrow, as `std::span` does, and are rarely named by a caller.

#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ramie {

namespace detail {

template <class T, class... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

template <class T>
concept Byte = OneOf<std::remove_const_t<T>, char, unsigned char, signed char, char8_t, std::byte>;

template <class Range>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

template <class Range>
concept ByteRange = Byte<ElementOf<Range>> && requires(Range& range) { std::size(range); };

}  // namespace detail

/// Room to read into: a contiguous range of bytes or chars, or a pointer and a size.
class Buffer {
 public:
  Buffer(void* data, std::size_t size) noexcept : data_(static_cast<char*>(data)), size_(size) {}

  template <detail::ByteRange Range>
    requires(!std::is_const_v<detail::ElementOf<Range>> && !std::same_as<std::remove_cvref_t<Range>, Buffer>)
  Buffer(Range&& range) noexcept : Buffer(std::data(range), std::size(range)) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] char* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  char* data_;
  std::size_t size_;
};

/// Data to write: a contiguous range of bytes or chars, a C string, or a pointer and a size. An array of
/// `const char` that ends in NUL is taken for a string literal, and that NUL is left out.
class Bytes {
 public:
  Bytes(const void* data, std::size_t size) noexcept : data_(static_cast<const char*>(data)), size_(size) {}

  template <detail::ByteRange Range>
    requires(!std::same_as<std::remove_cvref_t<Range>, Bytes>)
  Bytes(Range&& range) noexcept : Bytes(std::data(range), std::size(range)) {  // NOLINT(*-explicit-*)
    if constexpr (std::is_array_v<std::remove_reference_t<Range>> &&
                  detail::OneOf<detail::ElementOf<Range>, const char, const char8_t>) {
      if (data_[size_ - 1] == '\0') --size_;
    }
  }

  template <class Text>
    requires std::same_as<std::remove_cvref_t<Text>, const char*>
  Bytes(Text&& text) noexcept : Bytes(std::string_view(text)) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] const char* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  const char* data_;
  std::size_t size_;
};

/// A file's name, from any kind of string or a `std::filesystem::path`.
class Path {
 public:
  template <class Text>
    requires std::constructible_from<std::string, const Text&>
  Path(const Text& text) : text_(text) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] const std::string& string() const noexcept { return text_; }

 private:
  std::string text_;
};

}  // namespace ramie
