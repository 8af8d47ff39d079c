// Reading, writing and copying, which every kind of stream shares.

#include <array>
#include <random>

#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

TEST(Stream, TakesEveryKindOfBuffer) {
  run([] {
    const auto [client, server] = connected();
    char text[2] = {'c', '\0'};
    const char* pointer = "d";
    client.write("a").value();
    client.write(std::string("b")).value();
    client.write(text).value();
    client.write(pointer).value();
    client.write(std::vector{std::byte{'e'}}).value();
    client.write(std::span(text, 1)).value();
    client.write({pointer, 1}).value();
    client.write({"f", std::string_view(), std::array<unsigned char, 1>{'g'}}).value();
    EXPECT_EQ(*client.write(""), 0U);
    client.close();

    std::array<std::byte, 1> first{};
    std::string second(2, ' ');
    EXPECT_EQ(*server.read(std::span<char>()), 0U);
    EXPECT_EQ(*server.read(first), 1U);
    EXPECT_EQ(*server.read_exact(second), 2U);
    EXPECT_EQ(second + *server.read_all(), std::string("bc\0decdfg", 9));
    EXPECT_EQ(server.read(text).error(), Error::eof);
  });
}

TEST(Stream, ASlowReaderGetsEveryByteOfAVectoredWrite) {
  run([] {
    const Link link = narrow();
    const std::string sent = pattern(more_than_fits);
    std::mt19937 random(1);
    std::vector<Bytes> parts;
    for (std::string_view rest = sent; !rest.empty(); rest.remove_prefix(parts.back().size())) {
      parts.emplace_back(rest.substr(0, random() % 3 == 0 ? 0 : random() % 3000));
    }
    auto writer = spawn([&] { return link.client.write(parts); });
    std::string received(sent.size(), ' ');
    for (std::size_t size = 0; size < sent.size(); sleep_for(100us)) {
      size +=
          *link.server.read(std::span(received).subspan(size).first(std::min(sent.size() - size, 30'000UL)));
    }
    EXPECT_EQ(*writer.join(), sent.size());
    EXPECT_TRUE(received == sent);
  });
}

TEST(Stream, WritesNeverInterleave) {
  run([] {
    const Link link = narrow();
    constexpr std::size_t size = 300'000;
    std::vector<Task<std::size_t>> writers;
    for (char c = 'a'; c < 'i'; ++c) {
      writers.push_back(spawn([&link, c] { return *link.client.write(std::string(size, c)); }));
    }
    std::string block(size, ' ');
    for (std::size_t i = 0; i < writers.size(); ++i) {
      link.server.read_exact(block).value();
      EXPECT_EQ(block.find_first_not_of(block[0]), block.npos);
    }
    for (auto& writer : writers) EXPECT_EQ(writer.join(), size);
  });
}

TEST(Stream, AnEndThatComesWithTheDataIsSeen) {
  run([] {
    for (int round = 0; round < 100; ++round) {
      const Link link = connected();
      auto reader = spawn([&] { return *link.server.read_all(); });
      if (round % 2 == 0) sleep_for(100us);
      link.client.write("last words").value();
      link.client.shutdown_write();
      EXPECT_EQ(reader.join(), "last words");
    }
  });
}

TEST(Stream, DataAfterAnUrgentByteIsSeen) {
  run([] {
    const Link link = connected();
    std::string text(4, ' ');
    auto reader = spawn_waiting([&] { return link.server.read_exact(text); });
    link.client.write("ab").value();
    EXPECT_EQ(send(link.client.native_handle(), "!", 1, MSG_OOB), 1);
    link.client.write("cd").value();
    reader.join().value();
    EXPECT_EQ(text, "abcd");
  });
}

TEST(Stream, AHalfClosedConnectionStillCarriesTheReply) {
  run([] {
    const Link link = narrow();
    const std::string sent = pattern(more_than_fits);
    auto echo = spawn([&] {
      EXPECT_EQ(*link.server.copy_to(link.server), sent.size());
      link.server.close();
    });
    auto reply = spawn([&] { return *link.client.read_all(); });
    link.client.write(sent).value();
    link.client.shutdown_write().value();
    EXPECT_EQ(link.client.write("more").error(), std::errc::broken_pipe);
    EXPECT_TRUE(reply.join() == sent);
    echo.join();
  });
}

TEST(Copy, CarriesBulkPastAnUrgentByteToTheEndAndLeavesNoDescriptor) {
  run([] {
    const auto before = count_entries("/proc/self/fd");
    {
      Relay relay;
      EXPECT_EQ(send(relay.in.client.native_handle(), "a!", 2, MSG_OOB), 2);
      relay.in.client.write("b").value();
      relay.in.client.close();
      EXPECT_EQ(*relay.copier.join(), more_than_fits + 2);
      relay.out.client.close();
      EXPECT_EQ(*relay.out.server.read_all(), "ab");
    }
    EXPECT_EQ(count_entries("/proc/self/fd"), before);
  });
}

TEST(Copy, ABrokenDestinationIsAnErrorAndRaisesNoSignal) {
  run([] {
    Relay relay;
    relay.out.client.shutdown_write().value();
    relay.in.client.write("more").value();
    EXPECT_EQ(relay.copier.join().error(), std::errc::broken_pipe);
  });
}

/// Stops a copy by a deadline and another by cancellation, and lets a third finish.
void expect_copy_to_resume(const Stream& source, const std::string& expected) {
  const Link out = narrow();
  out.client.set_write_deadline(10ms);
  EXPECT_EQ(source.copy_to(out.client).error(), Error::timed_out);
  out.client.set_write_deadline(no_deadline);
  EXPECT_EQ(with_timeout(10ms, [&] { return source.copy_to(out.client); }).error(), Error::timed_out);
  auto reader = spawn([&] { return *out.server.read_all(); });
  source.copy_to(out.client).value();
  out.client.close();
  EXPECT_TRUE(reader.join() == expected);
}

TEST(Copy, GoesOnWhereAnInterruptedOneStopped) {
  run([] {
    const std::string sent = pattern(more_than_fits);
    const TemporaryDirectory directory;
    write_file(directory / "file", sent).value();
    expect_copy_to_resume(*File::open(directory / "file"), sent);

    const Link in = connected();
    auto writer = spawn([&] {
      in.client.write(sent).value();
      in.client.close();
    });
    expect_copy_to_resume(in.server, sent);
    writer.join();
  });
}

TEST(Copy, AFailedOneDoesNotRewindAFileThatWasUsedMeanwhile) {
  run([] {
    const TemporaryDirectory directory;
    write_file(directory / "file", pattern(more_than_fits)).value();
    const File file = File::open(directory / "file").value();
    const Link out = narrow();
    auto copier = spawn([&] { static_cast<void>(file.copy_to(out.client)); });
    out.server.wait_readable().value();
    const std::uint64_t end = file.seek(0, File::From::end).value();
    out.server.abort();
    copier.join();
    EXPECT_EQ(file.seek(0, File::From::current).value(), end);
  });
}

TEST(Copy, AFailedOneLeavesWhatItSplicedForTheNextRead) {
  run([] {
    Relay relay;
    relay.out.client.shutdown_write().value();
    relay.in.client.write("more").value();
    relay.in.client.close();
    EXPECT_FALSE(relay.copier.join());
    EXPECT_EQ(*relay.in.server.read_all(), "more");
  });
}

TEST(Stream, AResetIsAnErrorForReaderAndWriterAndRaisesNoSignal) {
  run([] {
    const Link reading = connected();
    auto reader = spawn_waiting([&] { return reading.client.read_line().error(); });
    reading.server.abort();
    EXPECT_EQ(reader.join(), std::errc::connection_reset);
    EXPECT_EQ(reading.client.write({"a", "b"}).error(), std::errc::broken_pipe);

    const Link writing = narrow();
    auto writer = spawn_waiting([&] { return writing.client.write(pattern(more_than_fits)).error(); });
    writing.server.abort();
    const std::error_code error = writer.join();
    EXPECT_TRUE(error == std::errc::connection_reset || error == std::errc::broken_pipe);
  });
}

TEST(Stream, AFailedReadExactLosesNothing) {
  // A small buffer is filled by reading ahead, and a large one in place.
  for (const std::size_t size : {8, 8000})
    run([size] {
      const Link link = connected();
      std::string text(size, ' ');
      link.client.write("ab").value();
      EXPECT_EQ(with_timeout(5ms, [&] { return link.server.read_exact(text); }).error(), Error::timed_out);
      link.client.write("cd").value();
      link.server.set_read_deadline(5ms);
      EXPECT_EQ(link.server.read_exact(text).error(), Error::timed_out);
      link.server.set_read_deadline(no_deadline);
      link.client.write("ef").value();
      link.client.close();
      EXPECT_EQ(link.server.read_exact(text).error(), Error::eof);
      EXPECT_EQ(*link.server.read_all(), "abcdef");
    });
}

TEST(Stream, LinesComeWholeHoweverTheyAreCut) {
  run([] {
    std::mt19937 random(2);
    std::vector<std::string> lines;
    std::string text;
    for (int i = 0; i < 300; ++i) {
      lines.push_back(pattern(i % 100 == 50 ? 100'000 : random() % 700));
      text += lines.back() + (i % 2 == 0 ? "\n" : "\r\n");
    }
    text += lines.emplace_back("no ending");
    const Link link = connected();
    auto writer = spawn([&] {
      for (std::string_view rest = text; !rest.empty(); yield()) {
        rest.remove_prefix(*link.client.write(rest.substr(0, 1 + random() % 900)));
      }
      link.client.close();
    });
    std::vector<std::string> received;
    while (auto line = link.server.read_line()) received.push_back(*line);
    EXPECT_TRUE(received == lines);
    writer.join();
  });
}

TEST(Stream, InputPastItsLimitIsRefusedAtOnceAndKept) {
  run([] {
    const Link link = connected();
    link.client.write("1234\r\n12345").value();
    EXPECT_EQ(*link.server.read_line(4), "1234");
    EXPECT_EQ(link.server.read_line(4).error(), IoError::line_too_long);
    EXPECT_EQ(link.server.read_all(4).error(), IoError::input_too_long);
    link.server.wait_readable().value();
    link.client.close();
    EXPECT_EQ(*link.server.read_all(5), "12345");
  });
}

}  // namespace
}  // namespace ramie::test
