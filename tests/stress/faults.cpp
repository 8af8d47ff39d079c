#include "tests/stress/faults.hpp"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdio>

namespace ramie::stress {
namespace {

bool is_scarce = false;
std::atomic<std::uint64_t> thread_seed{0};

void remove_newer_calls() {
  constexpr unsigned install_guard = 102;  // MADV_GUARD_INSTALL, which older headers lack.
  std::array<sock_filter, 8> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, install_guard, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    std::perror("stress: this leg keeps membarrier and guard markers, since seccomp failed");
  }
}

}  // namespace

void become(const Machine& machine, Dice& dice) {
  if (machine.old_kernel) remove_newer_calls();
  is_scarce = machine.scarce;
  thread_seed = dice.bits();
}

void withhold_descriptors(Dice& dice) {
  if (!is_scarce || test::under_asan) return;  // UBSan needs a pipe to check a virtual call.
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{static_cast<rlim_t>(dice.between(3, 16)), usual.rlim_max};
  require(setrlimit(RLIMIT_NOFILE, &low) == 0, "the descriptor limit can be lowered");
  const AtExit restore([&] { setrlimit(RLIMIT_NOFILE, &usual); });
  sleep_for(dice.moment());
}

void excuse(const std::system_error& error) {
  const bool planted = error.code() == std::errc::too_many_files_open ||
                       error.code() == std::errc::resource_unavailable_try_again;
  require(is_scarce && planted, error.what());
}

}  // namespace ramie::stress

// RLIMIT_NPROC does not bind root, so the refusal is made here. A sanitizer needs the name for itself.
#if !RAMIE_TEST_SANITIZED
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*main)(void*),
                              void* argument) noexcept {
  using namespace ramie::stress;
  static const auto next = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  if (is_scarce && Dice(thread_seed++).one_in(5)) return EAGAIN;
  return next(thread, attributes, main, argument);
}
#endif
