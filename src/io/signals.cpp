// A handler may do no more than count its signal and wake the relay thread, which sends to the channels. That
// thread lives exactly as long as some channel does, and belongs to no runtime: it cannot hold up a shutdown,
// and while it is there a wait for a signal is not taken for a deadlock.

#include <ramie/signals.hpp>

#include <linux/futex.h>

#include <array>
#include <atomic>
#include <bitset>
#include <climits>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

#include "runtime/os/syscall.hpp"
#include "runtime/os/thread.hpp"

namespace ramie {
namespace {

using SignalSet = std::bitset<NSIG>;

std::array<std::atomic<std::uint32_t>, NSIG> arrivals;
std::atomic<std::uint32_t> doorbell;

void ring() noexcept {
  ++doorbell;
  detail::system_call(SYS_futex, &doorbell, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void on_signal(int number) noexcept {
  ++arrivals[number];
  ring();
}

class SignalChannel final : public detail::Channel<int> {
 public:
  static SignalChannel* make() {
    // The buffer follows the base class, so this one can have no data of its own.
    static_assert(sizeof(SignalChannel) == sizeof(Channel));
    constexpr std::size_t capacity = 128;
    constexpr detail::ChanLayout layout{sizeof(Channel), sizeof(int), alignof(Channel)};
    return ::new (detail::allocate_channel(layout, capacity)) SignalChannel(capacity);
  }

  /// False if the channel is full.
  bool offer(int number) { return send(this, number, detail::Patience::none()) == detail::Transfer::done; }

 private:
  explicit SignalChannel(std::size_t size) noexcept : Channel(size) {}
  void destroy() noexcept override;
};

class Relay {
 public:
  static Relay& instance() {
    static Relay& relay = *new Relay;  // Never destroyed, since a channel may be a static too.
    return relay;
  }

  void subscribe(SignalChannel& channel, const SignalSet& wanted) {
    const std::lock_guard locked(mutex_);
    forget_parents_thread();
    if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
    subscribers_[&channel] = wanted;
    update_handlers();
  }

  void unsubscribe(SignalChannel& channel) noexcept {
    std::unique_lock locked(mutex_);
    forget_parents_thread();
    subscribers_.erase(&channel);
    update_handlers();
    if (!subscribers_.empty() || !thread_.joinable()) return;
    std::thread retired = std::move(thread_);
    locked.unlock();
    ring();
    retired.join();
  }

 private:
  void run() {
    for (;;) {
      const std::uint32_t rung = doorbell;
      std::unique_lock locked(mutex_);
      if (thread_.get_id() != std::this_thread::get_id()) return;
      for (int number = 1; number < NSIG; ++number) deliver(number, arrivals[number].exchange(0));
      locked.unlock();
      detail::system_call(SYS_futex, &doorbell, FUTEX_WAIT_PRIVATE, rung, nullptr);
    }
  }

  void deliver(int number, std::uint32_t count) {
    for (const auto& [channel, wanted] : subscribers_) {
      std::uint32_t left = wanted[number] ? count : 0;
      while (left != 0 && channel->offer(number)) --left;
    }
  }

  void update_handlers() noexcept {
    SignalSet wanted;
    for (const auto& subscriber : subscribers_) wanted |= subscriber.second;
    struct sigaction ours{};
    ours.sa_handler = on_signal;
    ours.sa_flags = SA_RESTART | SA_ONSTACK;
    for (int number = 1; number < NSIG; ++number) {
      if (wanted[number] && !handled_[number]) {
        arrivals[number] = 0;
        sigaction(number, &ours, &previous_[number]);
      } else if (handled_[number] && !wanted[number]) {
        sigaction(number, &previous_[number], nullptr);
      }
    }
    handled_ = wanted;
  }

  /// A forked child inherits the thread's handle, which it can neither join nor destroy, but not the thread.
  void forget_parents_thread() noexcept {
    const unsigned current = detail::fork_generation();
    if (std::exchange(generation_, current) != current) std::construct_at(&thread_);
  }

  std::mutex mutex_;
  std::map<SignalChannel*, SignalSet> subscribers_;
  SignalSet handled_;
  std::array<struct sigaction, NSIG> previous_{};
  std::thread thread_;
  unsigned generation_ = 0;
};

void SignalChannel::destroy() noexcept {
  Relay::instance().unsubscribe(*this);
  Channel::destroy();
}

struct SignalReceiver : Receiver<int> {
  explicit SignalReceiver(SignalChannel* created) noexcept : Receiver(created) {}
};

void check_catchable(int number) {
  const auto refuse = [&](const char* why) {
    throw std::invalid_argument("signals() cannot take signal " + std::to_string(number) + ": " + why);
  };
  struct sigaction current{};
  if (sigaction(number, nullptr, &current) != 0) refuse("there is no such signal");
  if (number == SIGKILL || number == SIGSTOP) refuse("SIGKILL and SIGSTOP cannot be caught");
  if (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL) {
    refuse("a fault has to be handled by the thread that made it");
  }
}

}  // namespace

Receiver<int> signals(std::span<const int> numbers) {
  detail::refuse_in_simulation("signals");
  if (numbers.empty()) throw std::invalid_argument("signals() needs a signal to wait for, as in {SIGINT}");
  SignalSet wanted;
  for (const int number : numbers) {
    check_catchable(number);
    wanted.set(static_cast<std::size_t>(number));
  }
  SignalChannel* channel = SignalChannel::make();
  SignalReceiver receiver(channel);
  Relay::instance().subscribe(*channel, wanted);
  return receiver;
}

}  // namespace ramie
