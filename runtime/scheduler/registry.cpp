#include "runtime/scheduler/registry.hpp"

#include <pthread.h>

#include <memory>

#include "runtime/os/futex.hpp"

namespace ramie::detail {
namespace {

struct Registry {
  ThreadLock lock;
  std::vector<Scheduler*> schedulers;
};

/// Never destroyed, since a Runtime may be a static too. A forked child has none of its parent's runtimes.
Registry& registry() {
  static Registry& instance = []() -> Registry& {
    pthread_atfork(nullptr, nullptr, [] {
      registry().schedulers.clear();
      std::construct_at(&registry().lock);
    });
    return *new Registry;
  }();
  return instance;
}

}  // namespace

Registration::Registration(Scheduler& scheduler) : scheduler_(scheduler) {
  AllRuntimes().list.push_back(&scheduler);
}

Registration::~Registration() { std::erase(AllRuntimes().list, &scheduler_); }

AllRuntimes::AllRuntimes() noexcept : list(registry().schedulers) { registry().lock.lock(); }

AllRuntimes::~AllRuntimes() { registry().lock.unlock(); }

}  // namespace ramie::detail
