#include "runtime/scheduler/exception_text.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace ramie::detail {
namespace {

std::string name_of_caught_type() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "a foreign exception";
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type->name();
}

}  // namespace

std::string exception_text(const std::exception_ptr& exception) {
  if (!exception) return "a foreign exception, or pthread_exit";
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return name_of_caught_type() + ": " + error.what();
  } catch (...) {
    return name_of_caught_type();
  }
}

}  // namespace ramie::detail
