#include <ramie/task_group.hpp>

#include <stdexcept>

namespace ramie {

TaskGroup::~TaskGroup() noexcept(false) {  // NOLINT(*-exception-escape)
  if (std::uncaught_exceptions() <= exceptions_at_entry_) {
    wait();
    return;
  }
  const Shield shield;
  group_.cancel();
  group_.wait(waiting);
  for (auto failure = group_.reset(); failure != nullptr; failure = std::move(failure->next)) {
    detail::report_unseen(failure->exception, failure->site);
  }
}

void TaskGroup::set_limit(std::int64_t limit) {
  if (limit == 0) {
    throw std::invalid_argument(
        "TaskGroup::set_limit(0) would let no child start: give a positive limit, or -1 for none");
  }
  group_.set_limit(limit < 0 ? detail::Group::no_limit : static_cast<std::size_t>(limit));
}

}  // namespace ramie
