#pragma once

// Every runtime in the process, for diagnostics that are asked for from outside one.

#include <vector>

namespace ramie::detail {

class Scheduler;

/// Lists a scheduler while it lives. It is the scheduler's last member, so the others outlive it.
class Registration {
 public:
  explicit Registration(Scheduler& scheduler);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

 private:
  Scheduler& scheduler_;
};

/// The runtimes, oldest first. None is destroyed while this lives, so its owner must not wait.
class AllRuntimes {
 public:
  AllRuntimes() noexcept;
  AllRuntimes(const AllRuntimes&) = delete;
  AllRuntimes& operator=(const AllRuntimes&) = delete;
  ~AllRuntimes();

  std::vector<Scheduler*>& list;
};

}  // namespace ramie::detail
