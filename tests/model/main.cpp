// model_check PROTOCOL [EXECUTIONS]: the shipped code must pass, and must fail under each weakening.

#include <cstdlib>

#include "tests/model/bias_model.hpp"
#include "tests/model/lease_model.hpp"
#include "tests/model/run_queue_model.hpp"
#include "tests/model/wait_state_model.hpp"
#include "tests/model/wake_up_model.hpp"

namespace ramie::model {
namespace {

/// Prints one line, and the failing execution if none was expected. True if the outcome is the right one.
template <class Model>
bool explore(rl::iteration_t executions, const Weakening* weakening) {
  rl::ostringstream log;
  rl::test_params params;
  params.iteration_count = executions;
  params.output_stream = params.progress_stream = &log;
  planted = weakening;
  const bool passed = rl::simulate<Model>(params);

  if (weakening == nullptr) {
    std::printf("as shipped");
  } else {
    constexpr std::array accesses{"load", "store", "update", "fence"};
    std::printf("%s in %s() made %s", accesses[static_cast<std::size_t>(weakening->access)],
                weakening->function, rl::format(weakening->order));
  }
  std::printf(": %s after %llu executions\n", rl::test_result_str(params.test_result),
              static_cast<unsigned long long>(params.stop_iteration));
  if (weakening == nullptr && !passed) std::puts(log.str().c_str());
  if (weakening != nullptr && passed) std::puts("  but this weakening should have made the check fail");
  return passed == (weakening == nullptr);
}

template <class Model>
int check(rl::iteration_t executions) {
  bool right = explore<Model>(executions, nullptr);
  for (const Weakening& weakening : Model::weakenings) right &= explore<Model>(executions, &weakening);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace ramie::model

int main(int argc, char** argv) {
  using namespace ramie::model;
  const std::string_view protocol = argc > 1 ? argv[1] : "";
  const long long executions = argc > 2 ? std::strtoll(argv[2], nullptr, 10) : 300'000;
  if (executions > 0) {
    if (protocol == "ready_queue") return check<ReadyQueueModel>(executions);
    if (protocol == "fresh_queue") return check<FreshQueueModel>(executions);
    if (protocol == "wake_up") return check<WakeUpModel>(executions);
    if (protocol == "wait_state") return check<WaitStateModel>(executions);
    if (protocol == "lease") return check<LeaseModel>(executions);
    if (protocol == "bias") return check<BiasModel>(executions);
  }
  std::fputs("usage: model_check ready_queue|fresh_queue|wake_up|wait_state|lease|bias [EXECUTIONS]\n",
             stderr);
  return 2;
}
