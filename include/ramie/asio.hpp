#pragma once

// The bridge to Boost.Asio and Beast: Ramie's streams as synchronous streams, and the `use_fiber` token.

#include <ramie/asio/stream.hpp>
#include <ramie/asio/use_fiber.hpp>
