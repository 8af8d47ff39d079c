#pragma once

// glibc tells the compiler that the address of errno never changes, so it is computed once per function. A
// fiber may be on another thread after a wait; from here on, errno looks its address up at every use.

#include <cerrno>

extern "C" int* ramie_errno_address() noexcept;

#undef errno
#define errno (*ramie_errno_address())
