#pragma once

#include <cstddef>

namespace foreign {

/// Takes `size` bytes from a socket through each fortified entry point, after an acknowledgement for each,
/// and gives how many it got.
long receive_fortified(int fd, std::size_t size);

/// Whether its thread and errno, whose address it computes once, are still its own after a sleep.
bool keeps_its_thread();

/// The library stands in for the resolver: lookups of this name succeed only when `lookups_that_meet` of them
/// are under way at once.
inline constexpr const char* meeting_place = "meeting.invalid";
inline constexpr int lookups_that_meet = 20;

}  // namespace foreign
