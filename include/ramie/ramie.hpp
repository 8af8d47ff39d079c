#pragma once

// All of Ramie except the bridges to Asio and to C++20 coroutines.

#include <ramie/after_func.hpp>
#include <ramie/barrier.hpp>
#include <ramie/blocking.hpp>
#include <ramie/cancel.hpp>
#include <ramie/chan.hpp>
#include <ramie/clock.hpp>
#include <ramie/cond_var.hpp>
#include <ramie/errno.hpp>
#include <ramie/error.hpp>
#include <ramie/event.hpp>
#include <ramie/fiber_local.hpp>
#include <ramie/file.hpp>
#include <ramie/generator.hpp>
#include <ramie/go.hpp>
#include <ramie/inspect.hpp>
#include <ramie/mutex.hpp>
#include <ramie/net.hpp>
#include <ramie/once.hpp>
#include <ramie/options.hpp>
#include <ramie/parallel.hpp>
#include <ramie/poll_fd.hpp>
#include <ramie/result.hpp>
#include <ramie/runtime.hpp>
#include <ramie/select.hpp>
#include <ramie/select_list.hpp>
#include <ramie/semaphore.hpp>
#include <ramie/shared_mutex.hpp>
#include <ramie/signals.hpp>
#include <ramie/simulate.hpp>
#include <ramie/sleep.hpp>
#include <ramie/task.hpp>
#include <ramie/task_group.hpp>
#include <ramie/timer.hpp>
#include <ramie/wait_group.hpp>
