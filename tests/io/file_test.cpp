// Files, pipes and terminals.

#include <fcntl.h>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>

#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

TEST(File, KeepsWhatWasWritten) {
  run([] {
    const TemporaryDirectory directory;
    const std::filesystem::path path = directory / "file";
    const std::string text = pattern(300'000);
    write_file(path, "to be replaced").value();
    write_file(path, text).value();
    File::append(path)->write("!").value();
    EXPECT_TRUE(*read_file(path) == text + "!");
    EXPECT_EQ(read_file(path, text.size()).error(), IoError::input_too_long);
    EXPECT_TRUE(contains(*read_file("/proc/self/status"), "Threads:"));
  });
}

TEST(File, HasOnePositionThatReadingAheadDoesNotDisturb) {
  run([] {
    const TemporaryDirectory directory;
    const auto file = *File::create(directory / "file");
    file.write("one\ntwo\nsix\n").value();
    file.seek(0).value();
    EXPECT_EQ(*file.read_line(), "one");
    file.write("TWO").value();
    EXPECT_EQ(*file.read_line(), "");
    EXPECT_EQ(*file.seek(0, File::From::current), 8U);
    file.write_at("S", 8).value();
    file.truncate(11).value();
    file.sync().value();

    std::string text(20, ' ');
    text.resize(*file.read_at(text, 0));
    EXPECT_EQ(text, "one\nTWO\nSix");
    EXPECT_EQ(file.read_at(text, *file.size()).error(), Error::eof);
    EXPECT_EQ(*file.read_all(), "Six");
  });
}

TEST(File, AReadSeesChangesToWhatWasReadAhead) {
  const TemporaryDirectory directory;
  const auto file = *File::create(directory / "file");
  file.write_at("one\ntwo\nsix\n", 0).value();
  EXPECT_EQ(*file.read_line(), "one");
  file.write_at("TWO", 4).value();
  EXPECT_EQ(*file.read_line(), "TWO");
  file.truncate(9).value();
  EXPECT_EQ(*file.read_all(), "s");
}

TEST(File, DeadlinesCoverSeeksAndIoAtAnOffset) {
  const TemporaryDirectory directory;
  const auto file = *File::create(directory / "file");
  char byte[1];
  file.set_read_deadline(Clock::now());
  EXPECT_TRUE(file.write_at("x", 0));
  EXPECT_EQ(file.read_at(byte, 0).error(), Error::timed_out);
  EXPECT_EQ(file.seek(0).error(), Error::timed_out);
  file.set_read_deadline(no_deadline);
  file.set_write_deadline(Clock::now());
  EXPECT_EQ(file.write_at("y", 0).error(), Error::timed_out);
  EXPECT_TRUE(file.read_at(byte, 0) && file.seek(0));
}

TEST(File, AFailureNamesItsCause) {
  const TemporaryDirectory directory;
  EXPECT_EQ(File::open(directory / "absent").error(), std::errc::no_such_file_or_directory);
  EXPECT_EQ(read_file(directory.path).error(), std::errc::is_a_directory);
  EXPECT_EQ(File::create(directory / std::string("a\0b", 3)).error(), std::errc::invalid_argument);
  EXPECT_EQ(File::open("/dev/full", O_WRONLY)->write("x").error(), std::errc::no_space_on_device);
  EXPECT_EQ(File().size().error(), Error::closed);
}

TEST(File, ANamedPipeHoldsUpNobodyAndCanBeTimedOut) {
  run({.procs = 1}, [] {
    const TemporaryDirectory directory;
    const std::string path = directory / "pipe";
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    auto opener = spawn_waiting([&] { return *File::open(path); });  // Blocks until there is a writer.
    const auto writer = *File::append(path);
    const File reader = opener.join();
    EXPECT_EQ(with_timeout(3ms, [&] { return reader.read_line(); }).error(), Error::timed_out);
    writer.write("through\n").value();
    EXPECT_EQ(*reader.read_line(), "through");
  });
}

TEST(File, ANamedPipeOpenedAtOnceIsAtItsEndUntilAWriterComes) {
  run([] {
    const TemporaryDirectory directory;
    const std::string path = directory / "pipe";
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    EXPECT_EQ(File::open(path, O_WRONLY | O_NONBLOCK).error(), std::errc::no_such_device_or_address);
    const auto reader = *File::open(path, O_RDONLY | O_NONBLOCK);
    EXPECT_EQ(reader.read_line().error(), Error::eof);
    EXPECT_EQ(with_timeout(3ms, [&] { return reader.wait_readable(); }).error(), Error::timed_out);
    File::append(path)->write("through\n").value();
    reader.wait_readable().value();
    EXPECT_EQ(*reader.read_line(), "through");
  });
}

TEST(PollFd, APipeWithNoReaderIsAnErrorAndRaisesNoSignal) {
  run([] {
    const auto pipe = *PollFd::pipe();
    auto writer = spawn_waiting([&] { return pipe.second.write(std::string(more_than_fits, 'x')).error(); });
    pipe.first.close();
    EXPECT_EQ(writer.join(), std::errc::broken_pipe);
  });
}

TEST(PollFd, ABorrowedDescriptorStaysBlockingAndOpenYetCanBeTimedOut) {
  int ends[2] = {};
  ASSERT_EQ(pipe2(ends, O_CLOEXEC), 0);
  run([&] {
    const PollFd reader(ends[0]);
    const PollFd writer(ends[1]);
    const std::string sent = pattern(300'000);
    EXPECT_EQ(with_timeout(3ms, [&] { return reader.read_line(); }).error(), Error::timed_out);
    EXPECT_EQ(with_timeout(3ms, [&] { return writer.write(sent); }).error(), Error::timed_out);
    auto rest = spawn([&] { return writer.write(sent.substr(writer.bytes_written())); });
    std::string received(sent.size(), ' ');
    reader.read_exact(received).value();
    EXPECT_TRUE(rest.join() && received == sent);
  });
  for (const int end : ends) EXPECT_EQ(fcntl(end, F_GETFL) & O_NONBLOCK, 0);
  for (const int end : ends) EXPECT_EQ(close(end), 0);
  EXPECT_EQ(PollFd::borrow(-1).error(), std::errc::bad_file_descriptor);
}

TEST(PollFd, WaitsOnAnEventfd) {
  run([] {
    const auto event = *PollFd::adopt(eventfd(0, EFD_CLOEXEC));
    EXPECT_EQ(with_timeout(3ms, [&] { return event.wait_readable(); }).error(), Error::timed_out);
    std::uint64_t count = 0;
    auto reader = spawn_waiting([&] { return event.read(&count, sizeof count); });
    const std::uint64_t seven = 7;
    event.write(&seven, sizeof seven).value();
    reader.join().value();
    EXPECT_EQ(count, 7U);
  });
}

TEST(PollFd, ReadsLinesFromATerminal) {
  int master = -1;
  int slave = -1;
  ASSERT_EQ(openpty(&master, &slave, nullptr, nullptr, nullptr), 0);
  run([&] {
    const auto keyboard = *PollFd::adopt(master);
    const auto terminal = *PollFd::adopt(slave);
    auto reader = spawn_waiting([&] {
      const std::string first = *terminal.read_line();
      return first + *terminal.read_line();
    });
    keyboard.write("one\ntwo\n").value();
    EXPECT_EQ(reader.join(), "onetwo");
  });
}

}  // namespace
}  // namespace ramie::test
