#include "runtime/fiber/debugger_map.hpp"

#include "runtime/fiber/fault_handler.hpp"
#include "runtime/fiber/fiber.hpp"
#include "runtime/fiber/unwind.hpp"

extern "C" {
[[gnu::used, gnu::visibility("default")]] constinit ramie::detail::DebuggerMap ramie_debugger_map;
}

namespace ramie::detail {

void publish_debugger_map(const void* slabs, std::size_t built_in_slab) noexcept {
  static_assert(offsetof(FiberExtras, name) == 0 && offsetof(WaitReason, text) == 0);
  const Fiber sample;
  const auto place = [&](const auto& field) { return address_of(&field) - address_of(&sample); };
  ramie_debugger_map = {.version = 2,
                        .slabs = slabs,
                        .record_size = sizeof(Fiber),
                        .built_in_slab = built_in_slab,
                        .resume_address_in_context = resume_address_offset(),
                        .thread_fibers = thread_fibers_offset(),
                        .phase = place(sample.phase),
                        .id = place(sample.id),
                        .state = place(sample.state),
                        .reason = place(sample.reason),
                        .packed = place(sample.packed),
                        .resume_point = place(sample.resume_point),
                        .stack_top = place(sample.stack.top),
                        .spawn_file = place(sample.spawn_file),
                        .spawn_line = place(sample.spawn_line),
                        .extras = place(sample.extras),
                        .callee = place(sample.callee)};
}

}  // namespace ramie::detail
