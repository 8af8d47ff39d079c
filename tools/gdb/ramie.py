"""Fibers in gdb, in a live process or a core file: `source ramie.py`, then `help fibers` and `help fiber`.

It only reads memory, and needs no debug information for Ramie itself.
"""

import collections
import json
import struct

import gdb
import gdb.unwinder

# As in runtime/fiber/debugger_map.hpp.
MAP_VERSION = 2
Map = collections.namedtuple(
    "Map",
    "version slabs record_size built_in_slab resume_address_in_context thread_fibers "
    "phase id state reason packed resume_point stack_top spawn_file spawn_line extras callee",
)

LIVE, ABANDONED = 1, 3  # Fiber::Phase
WAITING = 4  # WaitState
START_BIT, FLAG_BITS = 1, 3  # ResumePoint
SAVED_REGISTERS = ("r12", "r13", "r14", "r15", "rbx", "rbp", "rip")
RED_ZONE = 128
FIRST_FRAMES = ("ramie::detail::fiber_entry", "ramie::detail::call_on_stack")


def read(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size))


def words(address, count):
    return struct.unpack(f"<{count}Q", read(address, 8 * count))


def text_at(address):
    return gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string("utf-8", "replace")


def read_map():
    try:
        address = int(gdb.parse_and_eval("(unsigned long) &ramie_debugger_map"))
    except gdb.error:
        raise gdb.GdbError("This program has no Ramie in it, or its symbols have been stripped.") from None
    layout = Map(*words(address, len(Map._fields)))
    if layout.version == 0:
        raise gdb.GdbError("No Ramie runtime has started yet.")
    if layout.version != MAP_VERSION:
        raise gdb.GdbError("This script is for another version of Ramie; use the one that came with the library.")
    return layout


class Fiber:
    def __init__(self, layout, address, record):
        self.layout = layout
        self.address = address
        self.record = record
        self.id = self.field(layout.id)
        self.phase = record[layout.phase]
        self.resume_point = self.field(layout.resume_point)
        self.callee = self.field(layout.callee)
        self.running = self.resume_point == 0 and not self.callee

    def field(self, offset, form="<Q"):
        return struct.unpack_from(form, self.record, offset)[0]

    def state(self):
        if self.running:
            return "running"
        if self.callee:
            return "waiting on a task"
        if self.resume_point & START_BIT:
            return "not started"
        if self.phase == LIVE and not self.field(self.layout.state, "<I") & WAITING:
            return "ready to run"
        wait = "waiting on " + text_at(words(self.field(self.layout.reason), 1)[0])
        return wait if self.phase == LIVE else "abandoned while " + wait

    def __str__(self):
        extras = self.field(self.layout.extras)
        name = text_at(words(extras, 1)[0]) if extras else ""
        label = " " + json.dumps(name, ensure_ascii=False) if name else ""
        site = f"{text_at(self.field(self.layout.spawn_file))}:{self.field(self.layout.spawn_line, '<I')}"
        return f"fiber {self.id}{label} (spawned at {site}) is {self.state()}"

    def saved_registers(self):
        if self.callee:  # It runs its task through call_on_stack().
            (top,) = words(self.callee + self.layout.stack_top, 1)
            (frame,) = words(top - 16, 1)
            return dict(zip(("rbp", "rip"), words(frame, 2)), rsp=frame + 16)
        if self.resume_point & START_BIT:
            raise gdb.GdbError("It has no stack yet.")
        if self.record[self.layout.packed]:
            raise gdb.GdbError("It is compact, and its stack is packed.")
        above = (self.resume_point & ~FLAG_BITS) + self.layout.resume_address_in_context + 8
        try:
            values = words(above - 8 * len(SAVED_REGISTERS), len(SAVED_REGISTERS))
        except gdb.MemoryError:
            values = (0,)
        if values[-1] == 0:
            raise gdb.GdbError("Its stack is missing. For a core made by gcore, run with RAMIE_GUARDS=mprotect.")
        return dict(zip(SAVED_REGISTERS, values), rsp=above + RED_ZONE)

    def thread(self):
        """The thread whose worker runs it. Stack pointers would not tell, as it may be inside a generator."""
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            base = int(gdb.newest_frame().read_register("fs_base"))
            (fibers,) = words((base + self.layout.thread_fibers) % 2**64, 1)
            if fibers:
                (running,) = words(fibers, 1)
                if words(running, 1) == (self.address,):
                    return thread
        raise gdb.GdbError("It is in the middle of a switch.")


def all_fibers():
    layout = read_map()
    size = layout.record_size
    begin, end = words(layout.slabs, 2)
    for slab in words(begin, (end - begin) // 8) if begin != end else ():
        records = read(slab, size * (1 + words(slab + layout.built_in_slab, 1)[0]))
        for start in range(size, len(records), size):
            if records[start + layout.phase] in (LIVE, ABANDONED):
                yield Fiber(layout, slab + start, records[start : start + size])


class FiberUnwinder(gdb.unwinder.Unwinder):
    """Makes a parked fiber's frames the callers of a thread's newest frame. No register is written."""

    FrameId = collections.namedtuple("FrameId", "sp pc")

    def __init__(self):
        super().__init__("ramie")
        self.registers = None
        self.below = None

    def show(self, registers):
        self.registers = None
        gdb.invalidate_cached_frames()
        frame = gdb.newest_frame()
        self.below = (int(frame.read_register("rsp")), frame.pc())
        self.registers = registers
        gdb.invalidate_cached_frames()

    def __call__(self, frame):
        if self.registers is None:
            return None
        if tuple(int(frame.read_register(name)) for name in ("rsp", "rip")) != self.below:
            return None

        def value(name, number):
            return gdb.Value(struct.pack("<Q", number), frame.read_register(name).type)

        # gdb stops at a frame that lies above its caller.
        frame_id = self.FrameId(value("rsp", self.registers["rsp"] - 8), frame.read_register("rip"))
        info = frame.create_unwind_info(frame_id)
        for name, number in self.registers.items():
            info.add_saved_register(name, value(name, number))
        return info


UNWINDER = FiberUnwinder()
gdb.unwinder.register_unwinder(None, UNWINDER, replace=True)


def print_backtrace(frame):
    """Prints `frame` and its callers, as far as the start of the fiber."""
    count = 0
    last = frame
    while last is not None and not (last.name() or "").startswith(FIRST_FRAMES):
        count += 1
        last = last.older()
    if count:
        gdb.execute(f"frame apply level {frame.level()}-{frame.level() + count - 1} echo")


def run_in(fiber, command):
    selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        if fiber.running:
            fiber.thread().switch()
            frame = gdb.newest_frame()
        else:
            UNWINDER.show(fiber.saved_registers())
            frame = gdb.newest_frame()
            while frame.type() == gdb.INLINE_FRAME:
                frame = frame.older()
            frame = frame.older()
            while frame.type() == gdb.TAILCALL_FRAME:
                frame = frame.older()
        frame.select()
        if command in ("", "bt", "backtrace", "where"):
            print_backtrace(frame)
        else:
            gdb.execute(command)
    finally:
        UNWINDER.show(None)
        selected_thread.switch()
        gdb.execute(f"select-frame level {selected_frame}")


class ListFibers(gdb.Command):
    """List Ramie's fibers.
    Usage: fibers [TEXT]
    With TEXT, list only those whose line contains it."""

    def __init__(self):
        super().__init__("fibers", gdb.COMMAND_STATUS)

    def invoke(self, argument, _from_tty):
        for line in map(str, sorted(all_fibers(), key=lambda fiber: fiber.id)):
            if argument in line:
                print(line)


class ShowFiber(gdb.Command):
    """Show a Ramie fiber's backtrace, or run a command on its stack.
    Usage: fiber ID|all [COMMAND]
    For example: fiber 7 frame apply level 3 info locals"""

    def __init__(self):
        super().__init__("fiber", gdb.COMMAND_STACK)

    def invoke(self, argument, _from_tty):
        wanted, _, command = argument.strip().partition(" ")
        chosen = [fiber for fiber in all_fibers() if wanted in ("all", str(fiber.id))]
        if not chosen:
            raise gdb.GdbError(f'There is no fiber "{wanted}". Give "all", or an id that "fibers" lists.')
        for fiber in sorted(chosen, key=lambda fiber: fiber.id):
            print(fiber)
            try:
                run_in(fiber, command.strip())
            except gdb.GdbError as refusal:
                print(refusal)


ListFibers()
ShowFiber()
