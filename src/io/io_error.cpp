#include <ramie/io/io_error.hpp>

#include <string>

namespace ramie {
namespace {

class IoCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "ramie.io"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (static_cast<IoError>(value)) {
      case IoError::missing_port:
        return "missing port in address: write host:port, as in localhost:8080";
      case IoError::missing_colon:
        return "the address is only a port: write host:port, as in localhost:8080";
      case IoError::bad_port:
        return "invalid port in address: it must be a number from 0 to 65535";
      case IoError::unknown_service:
        return "unknown port name in address: give a number, or a service from /etc/services";
      case IoError::bad_host:
        return "invalid host in address: write an IP address or a well-formed name (Address::parse takes no "
               "names)";
      case IoError::bad_brackets:
        return "too many colons or misplaced brackets in address: write host:port, or [::1]:8080 for IPv6";
      case IoError::address_is_url:
        return "the address is a URL: leave out the scheme and the path, and write host:port";
      case IoError::host_not_found:
        return "no such host: the resolver does not know the name";
      case IoError::lookup_failed:
        return "the host's name could not be resolved: no name server answered";
      case IoError::line_too_long:
        return "the line is longer than the limit given to read_line";
      case IoError::input_too_long:
        return "the input is longer than the limit given to read_all or read_file";
    }
    return "unknown IO error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override {
    if (value <= static_cast<int>(IoError::address_is_url)) return std::errc::invalid_argument;
    return {value, *this};
  }
};

}  // namespace

const std::error_category& io_category() noexcept {
  static const IoCategory category;
  return category;
}

}  // namespace ramie
