#pragma once

#include <exception>
#include <string>

namespace ramie::detail {

/// The exception's type, and its `what()` if it has one.
std::string exception_text(const std::exception_ptr& exception);

}  // namespace ramie::detail
