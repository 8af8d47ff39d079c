#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <ramie/select.hpp>

namespace ramie {

/// Names a case of a `SelectList`.
enum class CaseId : std::uint64_t {};

/// The cases of a `select`, chosen at run time, whose handlers return `R`. The list owns its channels, values
/// and handlers, and one fiber at a time may use it. A handler may add and remove cases, its own included.
template <class R = void>
class SelectList {
 public:
  SelectList() = default;
  SelectList(SelectList&&) noexcept = default;
  SelectList& operator=(SelectList&&) noexcept = default;

  template <detail::ReceivingHandle C, detail::RecvHandler<detail::ValueOf<C>> F>
  CaseId on_recv(C channel, F handler) {
    return add([&] { return ramie::on_recv(std::move(channel), std::move(handler)); });
  }

  /// The case leaves the list once its value has been sent.
  template <detail::SendingHandle C, std::invocable F>
  CaseId on_send(C channel, detail::ValueOf<C> value, F handler) {
    return add([&] {
      return detail::SendCase<detail::ValueOf<C>, F>{detail::CaseChannel(std::move(channel)),
                                                     std::move(value), std::move(handler)};
    });
  }

  /// The timeout counts from the start of each `select`.
  template <std::invocable F>
  CaseId on_timeout(Timeout timeout, F handler) {
    return add([&] { return ramie::on_timeout(timeout, std::move(handler)); });
  }

  template <std::invocable F>
  CaseId on_deadline(detail::Deadline deadline, F handler) {
    return add([&] { return ramie::on_deadline(deadline, std::move(handler)); });
  }

  template <std::invocable F>
  CaseId otherwise(F handler) {
    return on_timeout(Clock::duration::zero(), std::move(handler));
  }

  /// Does nothing if the case has already left the list.
  void remove(CaseId id) noexcept {
    std::erase_if(entries_, [id](const auto& entry) { return entry->id == id; });
  }

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

 private:
  template <class U>
  friend U select(SelectList<U>& list);

  struct Entry {
    virtual ~Entry() = default;
    virtual detail::SelectCase prepare() = 0;
    virtual R run() = 0;

    CaseId id{};
  };

  template <class Case>
  struct EntryFor final : Entry {
    explicit EntryFor(std::invocable auto make) : content(make()) {}
    detail::SelectCase prepare() override { return content.prepare(); }
    R run() override { return content.run(); }

    Case content;
  };

  CaseId add(std::invocable auto make) {
    entries_.push_back(std::make_shared<EntryFor<decltype(make())>>(make));
    return entries_.back()->id = CaseId{++added_};
  }

  R run_one() {
    cases_.clear();
    for (const auto& entry : entries_) cases_.push_back(entry->prepare());
    const std::size_t index = detail::choose(cases_.data(), cases_.size());
    const std::shared_ptr<Entry> winner = entries_[index];  // It has to outlive its removal.
    if (cases_[index].channel != nullptr && cases_[index].direction == detail::ChanSide::send) {
      remove(winner->id);
    }
    return winner->run();
  }

  std::vector<std::shared_ptr<Entry>> entries_;
  std::vector<detail::SelectCase> cases_;
  std::uint64_t added_ = 0;
};

/// `select` over a list. An empty one waits until the fiber is cancelled.
template <class R>
R select(SelectList<R>& list) {
  return list.run_one();
}

}  // namespace ramie
