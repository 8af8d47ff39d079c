#pragma once

#include <unistd.h>

#include "src/io/descriptor.hpp"

namespace ramie::detail {

/// Gives a file back the bytes that were read ahead, so that the kernel's position is the user's. The caller
/// has the turn.
inline void undo_read_ahead(Descriptor& descriptor) noexcept {
  if (descriptor.kind() != Descriptor::Kind::file || descriptor.unread.empty()) return;
  const std::size_t count = descriptor.unread.bytes().size();
  if (system_call(SYS_lseek, descriptor.fd(), -static_cast<long>(count), SEEK_CUR) >= 0) {
    descriptor.unread.drop(count);
  }
}

}  // namespace ramie::detail
