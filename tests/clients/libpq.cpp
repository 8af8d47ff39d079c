#include <libpq-fe.h>

#include <memory>

#include "crowd.hpp"

using namespace ramie;
using namespace ramie::test;

namespace {

class Postgres {
 public:
  explicit Postgres(const std::string& settings) : connection_(PQconnectdb(settings.c_str()), PQfinish) {
    require(PQstatus(connection_.get()) == CONNECTION_OK,
            std::string("a client connected: ") + PQerrorMessage(connection_.get()));
  }

  /// The first value of the result.
  std::string operator()(const std::string& query) {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection_.get(), query.c_str()),
                                                               PQclear);
    require(PQresultStatus(result.get()) == PGRES_TUPLES_OK, query + " was answered");
    return PQgetvalue(result.get(), 0, 0);
  }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "the port is given");
  constexpr int count = 50;
  const std::string settings =
      std::string("host=127.0.0.1 user=ramie dbname=postgres gssencmode=disable port=") + argv[1];
  const auto select_after = [&](const std::string& wait) {
    return [&, wait](int i) {
      const std::string name = std::to_string(i);
      require(Postgres(settings)("SELECT " + name + ", " + wait) == name,
              "client " + name + " got its own row");
    };
  };
  Postgres gate(settings);
  gate("SELECT pg_advisory_lock(1)");
  crowd(few_threads, count, select_after("pg_advisory_lock_shared(1)"), [&] {
    while (gate("SELECT count(*) FROM pg_locks WHERE NOT granted") != std::to_string(count)) sleep_for(5ms);
    gate("SELECT pg_advisory_unlock(1)");
  });
  time_crowd("pg_sleeps", count, select_after("pg_sleep(0.2)"));
}
