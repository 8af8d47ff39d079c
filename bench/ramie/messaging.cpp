// The wider programs that the runtime limits. Their twins are in peers/go/messaging.go.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "harness/answers.hpp"
#include "ramie/workloads.hpp"

namespace bench {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

Count nth_prime(Count n) {
  for (Count candidate = 2;; ++candidate) {
    Count divisor = 2;
    while (candidate % divisor != 0) ++divisor;
    if (divisor == candidate && --n == 0) return candidate;
  }
}

/// A chain of filters over unbuffered channels, one for each prime found.
void sieve(Trial& trial) {
  Count prime = 0;
  trial.time([&] {
    Chan<Count> numbers;
    go([numbers] {
      for (Count n = 2;; ++n) numbers.send(n);
    });
    for (Count i = 0; i < trial.size; ++i) {
      prime = numbers.recv().value_or(0);
      const Chan<Count> rest;
      go([numbers, rest, prime] {
        for (const Count n : numbers) {
          if (n % prime != 0) rest.send(n);
        }
      });
      numbers = rest;
    }
    return trial.size;
  });
  check(prime == nth_prime(trial.size), "the last prime is the right one");
}

/// A token goes round 10,000 fibers; starting them is part of the time.
void ring(Trial& trial) {
  constexpr int members = 10'000;
  trial.time([&] {
    const Chan<Count> first;
    Chan<Count> last = first;
    for (int i = 0; i < members; ++i) last = stage(last, 0, [](Count n) { return n + 1; });
    Count hops = 0;
    for (Count lap = 0; lap < trial.size; ++lap) {
      first.send(hops);
      hops = last.recv().value_or(0);
    }
    check(hops == members * trial.size, "the token passed every member on every lap");
    return hops;
  });
}

std::string log_line(Count number) {
  return "get /articles/" + std::to_string(number) + " from a client that keeps its connection";
}

std::string to_upper(std::string line) {
  for (char& c : line) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return line;
}

std::uint64_t digest(const std::string& line) {
  std::uint64_t hash = 0;
  for (int round = 0; round < 4; ++round) {
    for (const char c : line) hash = (hash * 1099511628211) ^ static_cast<std::uint8_t>(c);
  }
  return hash;
}

/// Strings pass through three stages, of which the last costs the most.
void pipeline(Trial& trial) {
  std::uint64_t total = 0;
  trial.time([&] {
    const Chan<Count> numbers(16);
    go([numbers, count = trial.size] {
      send_numbers(numbers, count);
      numbers.close();
    });
    for (const auto hash : stage(stage(stage(numbers, 16, log_line), 16, to_upper), 16, digest))
      total += hash;
    return trial.size;
  });
  for (Count i = 0; i < trial.size; ++i) total -= digest(to_upper(log_line(i)));
  check(total == 0, "every line passed every stage");
}

/// A broker hands each message of a few publishers to many subscribers.
void pubsub(Trial& trial) {
  static constexpr int publishers = 4;
  constexpr int subscribers = 50;
  struct Message {
    Count number;
    std::string text;
  };
  using News = std::shared_ptr<const Message>;
  const Count each = trial.size / publishers;
  trial.time([&] {
    const Chan<News> topic(16);
    std::vector<Chan<News>> inboxes;
    inboxes.reserve(subscribers);
    for (int i = 0; i < subscribers; ++i) inboxes.emplace_back(16);
    for (int publisher = 0; publisher < publishers; ++publisher) {
      go([topic, each] {
        for (Count i = 0; i < each; ++i) topic.send(std::make_shared<const Message>(Message{i, log_line(i)}));
      });
    }
    go([topic, inboxes, each] {
      for (Count i = 0; i < publishers * each; ++i) {
        const News news = topic.recv().value_or(nullptr);
        for (const Chan<News>& inbox : inboxes) inbox.send(news);
      }
      for (const Chan<News>& inbox : inboxes) inbox.close();
    });
    const Count total = sum_of_fibers(subscribers, [&](int i) {
      Count sum = 0;
      for (const News& news : inboxes[i]) sum += news->number;
      return sum;
    });
    check(total == sum_below(each) * publishers * subscribers, "every subscriber got every message");
    return each * publishers * subscribers;
  });
}

/// Workers take a token for each job from a bucket that a ticker refills. The rate is set high: at a low one
/// every runtime would take the same time.
void rate_limit(Trial& trial) {
  constexpr int workers = 64;
  constexpr int tokens_per_tick = 20'000;
  struct Token {};
  trial.time([&] {
    const Chan<Token> tokens(tokens_per_tick);
    go([tokens] {
      for (const Ticker ticker(1ms);; ticker.recv()) {
        while (tokens.size() < tokens.capacity()) tokens.send(Token{});
      }
    });
    const Chan<Count> jobs(workers);
    const Chan<Count> results(workers);
    for (int i = 0; i < workers; ++i) {
      go([tokens, jobs, results] {
        for (const Count job : jobs) {
          tokens.recv();
          results.send(2 * job);
        }
      });
    }
    go([jobs, count = trial.size] { send_numbers(jobs, count); });
    Count sum = 0;
    for (Count i = 0; i < trial.size; ++i) sum += results.recv().value_or(0);
    check(sum == 2 * sum_below(trial.size), "every job was done once");
    return trial.size;
  });
}

/// A map behind a readers' lock, with one update for every 99 look-ups.
void cache(Trial& trial) {
  constexpr int users = 64;
  constexpr Count keys = 1024;
  struct Entry {
    Count key = 0;
    Count version = 0;
  };
  std::unordered_map<Count, Entry> entries;
  for (Count key = 0; key < keys; ++key) entries[key].key = key;
  SharedMutex lock;
  const Count each = trial.size / users;
  const auto use_cache = [&](int user) {
    Count updates = 0;
    for (Count i = 0; i < each; ++i) {
      const Count key = (user + 31 * i) % keys;
      if (i % 100 == 0) {
        const std::lock_guard guard(lock);
        ++entries.at(key).version;
        ++updates;
      } else {
        const std::shared_lock guard(lock);
        check(entries.at(key).key == key, "a look-up found its entry");
      }
    }
    return updates;
  };
  trial.time([&] {
    Count updates = sum_of_fibers(users, use_cache);
    for (const auto& [key, entry] : entries) updates -= entry.version;
    check(updates == 0, "no update was lost");
    return users * each;
  });
}

/// Plain threads start a fiber for each job.
void post(Trial& trial) {
  constexpr int threads = 2;
  const Count each = trial.size / threads;
  WaitGroup pending;
  std::atomic<Count> sum = 0;
  Runtime runtime({.procs = trial.procs});
  const auto post_jobs = [&] {
    for (Count i = 0; i < each; ++i) {
      runtime.go([&, i] {
        sum += i;
        pending.done();
      });
    }
  };
  trial.time([&] {
    pending.add(threads * each);
    std::array<std::jthread, threads> posters;
    for (std::jthread& poster : posters) poster = std::jthread(post_jobs);
    pending.wait();
    check(sum == threads * sum_below(each), "every job ran once");
    return threads * each;
  });
  note_scheduler_counts(trial);
}

}  // namespace

Workloads messaging_workloads() {
  return {{"sieve", in_runtime<sieve>},
          {"ring", in_runtime<ring>},
          {"pipeline", in_runtime<pipeline>},
          {"pubsub", in_runtime<pubsub>},
          {"rate-limit", in_runtime<rate_limit>},
          {"cache", in_runtime<cache>},
          {"post", post}};
}

}  // namespace bench
