// A key's id is an index into each fiber's table, under a generation that tells the index's users apart.

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <vector>

#include <ramie/cancel.hpp>
#include <ramie/detail/waiter.hpp>
#include <ramie/fiber_local.hpp>

namespace ramie::detail {

namespace {

constexpr std::uint64_t one_generation = std::uint64_t{1} << 24;

std::size_t index_of(std::uint64_t id) { return id % one_generation; }

/// Reuses indexes, so that tables grow with the keys alive and not with those ever made.
class IdPool {
 public:
  /// Never destroyed: keys with static storage come back at exit.
  static IdPool& instance() {
    static auto* const pool = new IdPool;
    return *pool;
  }

  std::uint64_t assign(Atomic<std::uint64_t>& id) {
    const std::lock_guard lock(mutex_);
    if (id.load(relaxed) == 0) {
      if (free_.empty()) add_index();
      id.store(free_.back() + one_generation, relaxed);
      free_.pop_back();
    }
    return id.load(relaxed);
  }

  void give_back(std::uint64_t id) noexcept {
    const std::lock_guard lock(mutex_);
    free_.push_back(id);
  }

 private:
  void add_index() {
    if (indexes_ == one_generation) throw std::length_error("more than 16M FiberLocal objects are in use");
    if (free_.capacity() <= indexes_) free_.reserve(2 * indexes_ + 1);  // So that give_back() cannot fail.
    free_.push_back(indexes_++);
  }

  std::mutex mutex_;
  std::vector<std::uint64_t> free_;
  std::uint64_t indexes_ = 0;
};

/// One fiber's or thread's values.
class Table final : public Attachment {
 public:
  /// A value's destructor may use the older values, and make new ones.
  ~Table() override {
    while (!by_age_.empty()) destroy(by_age_.end() - 1);
  }

  [[nodiscard]] LocalValue* find(std::uint64_t id) const noexcept {
    const std::size_t index = index_of(id);
    return index < slots_.size() && slots_[index].id == id ? slots_[index].value : nullptr;
  }

  LocalValue& insert(std::uint64_t id, std::unique_ptr<LocalValue> value) {
    const std::size_t index = index_of(id);
    if (index >= slots_.size()) slots_.resize(index + 1);
    while (slots_[index].value != nullptr) {  // Left by a key that has been destroyed.
      destroy(std::ranges::find(by_age_, index, &Owned::index));
    }
    LocalValue& kept = *value;
    by_age_.push_back({index, std::move(value)});
    slots_[index] = {id, &kept};
    return kept;
  }

 private:
  struct Slot {
    std::uint64_t id = 0;
    LocalValue* value = nullptr;
  };
  struct Owned {
    std::size_t index;
    std::unique_ptr<LocalValue> value;
  };

  void destroy(std::vector<Owned>::iterator position) noexcept {
    const Shield shield;
    Owned owned = std::move(*position);
    by_age_.erase(position);
    owned.value.reset();  // Still in its slot, so a destructor that uses its own variable makes no new value.
    slots_[owned.index] = {};
  }

  std::vector<Slot> slots_;
  std::vector<Owned> by_age_;
};

}  // namespace

LocalKey::~LocalKey() {
  if (const std::uint64_t id = id_.exchange(0, relaxed)) IdPool::instance().give_back(id);
}

LocalValue* LocalKey::find() const {
  const auto* table = static_cast<const Table*>(Waiter::current().locals());
  return table != nullptr ? table->find(id_.load(relaxed)) : nullptr;
}

LocalValue& LocalKey::insert(std::unique_ptr<LocalValue> value) {
  std::uint64_t id = id_.load(relaxed);
  if (id == 0) id = IdPool::instance().assign(id_);
  Attachment*& table = Waiter::current().locals();
  if (table == nullptr) table = new Table;
  return static_cast<Table*>(table)->insert(id, std::move(value));
}

}  // namespace ramie::detail
