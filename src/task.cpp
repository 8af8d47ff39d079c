#include <ramie/task.hpp>

#include <stdexcept>
#include <string>

#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/exception_text.hpp"

namespace ramie::detail {
namespace {

std::string to_string(SourceSite site) { return std::string(site.file) + ':' + std::to_string(site.line); }

}  // namespace

void throw_refusal(const SpawnRequest& request, Error refusal) {
  const std::string what = "ramie: cannot start a fiber at " + to_string(request.site);
  if (refusal == Error::too_many_fibers || refusal == Error::no_address_space) {
    throw std::system_error(refusal, what);
  }
  throw std::logic_error(what + ": " + make_error_code(refusal).message());
}

void throw_not_joinable() {
  throw std::logic_error(
      "ramie: Task::join() on a task that was already joined, or moved from; join it once");
}

bool is_cancellation(const std::exception_ptr& exception) noexcept {
  return exception && *exception.__cxa_exception_type() == typeid(Cancelled);
}

void throw_if_task_cancelled(const std::exception_ptr& exception) {
  if (!is_cancellation(exception)) return;
  throw_if_cancelled();
  throw TaskCancelled{};
}

void report_unseen(const std::exception_ptr& exception, SourceSite site) noexcept {
  if (is_cancellation(exception)) return;
  report("nobody saw the exception that ended the fiber spawned at " + to_string(site) + ": " +
         exception_text(exception));
}

}  // namespace ramie::detail
