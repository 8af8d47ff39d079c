#include <ramie/error.hpp>

#include <string>

#include <ramie/result.hpp>

namespace ramie {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "ramie"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<Error>(value)) {
      case Error::eof:
        return "end of stream";
      case Error::closed:
        return "already closed";
      case Error::would_block:
        return "the operation would block";
      case Error::timed_out:
        return "timed out";
      case Error::no_runtime:
        return "starting a fiber needs a runtime: call go() or spawn() inside run(), or on a Runtime";
      case Error::too_many_fibers:
        return "too many fibers: Options::max_fibers are alive";
      case Error::no_address_space:
        return "out of address space for fibers: raise ulimit -v (RLIMIT_AS), or lower Options::stack_size";
      case Error::runtime_stopped:
        return "the runtime has shut down";
      case Error::runtime_inherited:
        return "a child of fork() cannot use the runtime of its parent: call exec or _exit";
    }
    return "unknown error " + std::to_string(value);
  }

  [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override {
    if (static_cast<Error>(value) == Error::would_block) return std::errc::operation_would_block;
    if (static_cast<Error>(value) == Error::timed_out) return std::errc::timed_out;
    return {value, *this};
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  // Never destroyed: fibers go on running while exit() runs the static destructors.
  static const Category& category = *new Category;
  return category;
}

void detail::throw_error(std::error_code error) { throw std::system_error(error); }

}  // namespace ramie
