#include <hiredis.h>

#include <memory>

#include "crowd.hpp"

using namespace ramie;
using namespace ramie::test;

namespace {

class Redis {
 public:
  explicit Redis(int port) : context_(redisConnect("127.0.0.1", port), redisFree) {
    require(context_ != nullptr && context_->err == 0, "a client connected");
  }

  /// The reply's text, or that of its last element.
  std::string operator()(const std::string& command) {
    const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply(
        static_cast<redisReply*>(redisCommand(context_.get(), command.c_str())), freeReplyObject);
    require(reply != nullptr && reply->type != REDIS_REPLY_ERROR, command + " was answered");
    const redisReply& last = reply->elements != 0 ? *reply->element[reply->elements - 1] : *reply;
    return last.str != nullptr ? last.str : "";
  }

 private:
  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
};

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "the port is given");
  constexpr int count = 500;
  const int port = std::stoi(argv[1]);
  const auto pop_own = [&](int i) {
    const std::string name = std::to_string(i);
    require(Redis(port)("BLPOP list" + name + " 0") == name, "client " + name + " got its own value");
  };
  crowd(few_threads, count, pop_own, [&] {
    Redis redis(port);
    while (redis("INFO clients").find("blocked_clients:" + std::to_string(count)) == std::string::npos)
      sleep_for(5ms);
    for (int i = 0; i < count; ++i) redis("RPUSH list" + std::to_string(i) + ' ' + std::to_string(i));
  });
  time_crowd("BLPOPs", count,
             [&](int) { require(Redis(port)("BLPOP empty 0.2").empty(), "a BLPOP timed out"); });
}
