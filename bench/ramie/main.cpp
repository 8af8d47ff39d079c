#include "harness/harness.hpp"
#include "ramie/workloads.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  Workloads all;
  for (const Workloads& set :
       {core_workloads(), messaging_workloads(), io_workloads(), latency_workloads(), compute_workloads()}) {
    all.insert(all.end(), set.begin(), set.end());
  }
  return run_command({argv, argv + argc}, all);
}
