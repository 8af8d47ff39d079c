#pragma once

namespace ramie::detail {

/// Once in a process: prepares for fork() on a worker, and for `Cancelled` reaching a noexcept frame.
void install_process_hooks() noexcept;

}  // namespace ramie::detail
