// Each scenario runs on plain threads, where libc does the work, and then on fibers. It must go the same way.

#include <fcntl.h>
#include <linux/net_tstamp.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/hooks/descriptors.hpp"

namespace ramie::test {
namespace {

/// Records results and errno, which a call that succeeds must leave alone.
class Script {
 public:
  explicit Script(bool on_fibers) : on_fibers_(on_fibers) { errno = EDOM; }

  void note(long result) {
    log_ += std::to_string(result) + '/' + std::to_string(errno) + ' ';
    errno = EDOM;
  }

  /// Runs `own`, and beside it, late enough that `own` usually has to wait, `other`.
  void beside(const std::function<void()>& other, const std::function<void()>& own) const {
    const auto later = [&] {
      usleep(1000);
      other();
    };
    if (on_fibers_) {
      Task<void> task = spawn(later);
      own();
      task.join();
    } else {
      const std::jthread thread(later);
      own();
    }
    errno = EDOM;
  }

  [[nodiscard]] const std::string& log() const { return log_; }

 private:
  bool on_fibers_;
  std::string log_;
};

void expect_same(void (*scenario)(Script&)) {
  const auto play = [&](bool on_fibers) {
    Script script(on_fibers);
    scenario(script);
    return script.log();
  };
  const std::string on_threads = play(false);
  ASSERT_NE(on_threads, "");
  EXPECT_EQ(run([&] { return play(true); }), on_threads);
  EXPECT_EQ(run(one_thread, [&] { return play(true); }), on_threads);
}

using Bytes = std::vector<unsigned char>;
using Buffer = std::array<char, 8>;

/// More than any socket or pipe holds.
Bytes plenty(std::size_t size = 600'000) {
  Bytes bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<unsigned char>(i % 251);
  return bytes;
}

Bytes read_to_end(int fd) {
  Bytes all;
  Bytes some(1 << 16);
  for (ssize_t n = 0; (n = read(fd, some.data(), some.size())) > 0;)
    all.insert(all.end(), some.begin(), some.begin() + n);
  return all;
}

void set_timeout(int fd, int name) {
  const timeval limit{0, 5000};
  setsockopt(fd, SOL_SOCKET, name, &limit, sizeof limit);
}

Pair stream_pair() { return unix_pair(); }

Pair small_tcp_pair() {
  Pair pair = tcp_pair();
  const int size = 1 << 16;
  setsockopt(pair.far, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
  return pair;
}

/// Opened by name, a pipe takes the path of the kernels whose pipes have no RWF_NOWAIT.
Pair named_pipe_pair() {
  const Pair pair = pipe_pair();
  const std::string path = "/proc/self/fd/" + std::to_string(pair.near);
  return {Fd(open(path.c_str(), O_RDONLY)), Fd(open(path.c_str(), O_WRONLY))};
}

constexpr std::array streams{stream_pair, small_tcp_pair, pipe_pair, named_pipe_pair};

TEST(SameAsThreads, ReadsWaitForDataAndTheEnd) {
  expect_same([](Script& s) {
    for (const auto make : streams) {
      Pair p = make();
      Buffer buffer{};
      const iovec halves[] = {{buffer.data(), 1}, {&buffer[1], 7}};
      s.note(read(p.near, buffer.data(), 0));
      s.beside([&] { put(p.far, "abc"); }, [&] { s.note(read(p.near, buffer.data(), 8)); });
      s.beside([&] { put(p.far, "de"); }, [&] { s.note(readv(p.near, halves, 2)); });
      s.note(std::strcmp(buffer.data(), "dec"));
      s.beside([&] { p.far.reset(); }, [&] { s.note(read(p.near, buffer.data(), 8)); });
    }
  });
}

TEST(SameAsThreads, AFifoThatHasHadNoWriterIsAtItsEnd) {
  expect_same([](Script& s) {
    const std::string path = testing::TempDir() + "ramie-fifo-" + std::to_string(getpid());
    s.note(mkfifo(path.c_str(), 0600));
    const Fd fifo(open(path.c_str(), O_RDONLY | O_NONBLOCK));
    unlink(path.c_str());
    fcntl(fifo, F_SETFL, 0);
    s.note(get(fifo));
  });
}

TEST(SameAsThreads, BlockingWritesAreWhole) {
  expect_same([](Script& s) {
    for (const auto make : streams) {
      Pair p = make();
      Bytes sent = plenty();
      Bytes got;
      const iovec pieces[] = {
          {&sent[300'000], 7}, {nullptr, 0}, {&sent[300'007], 299'000}, {&sent[599'007], 993}};
      s.beside([&] { got = read_to_end(p.near); },
               [&] {
                 s.note(write(p.far, sent.data(), 300'000));
                 s.note(writev(p.far, pieces, 4));
                 p.far.reset();
               });
      EXPECT_TRUE(got == sent);
    }
  });
}

TEST(SameAsThreads, ANoticeInTheErrorQueueCutsNoWriteShort) {
  expect_same([](Script& s) {
    Pair p = small_tcp_pair();
    const int stamps = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    s.note(setsockopt(p.far, SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps));
    put(p.far, "a");
    const Bytes bytes = plenty();
    s.beside([&] { read_to_end(p.near); },
             [&] {
               s.note(write(p.far, bytes.data(), bytes.size()));
               p.far.reset();
             });
  });
}

TEST(SameAsThreads, AWriteThatMovedBytesRaisesNoSignal) {
  static std::atomic<int> raised = 0;
  const auto earlier = std::signal(SIGPIPE, [](int) { ++raised; });
  expect_same([](Script& s) {
    const Pair p = unix_pair();
    const Bytes bytes = plenty(8 << 20);
    s.beside(
        [&] {
          get(p.near);
          shutdown(p.near, SHUT_RDWR);
        },
        [&] { s.note(write(p.far, bytes.data(), bytes.size()) > 0); });
    s.note(raised.exchange(0));
  });
  std::signal(SIGPIPE, earlier);
}

TEST(SameAsThreads, TheBlockingModeIsTheCallersAndIsSharedWithADup) {
  expect_same([](Script& s) {
    for (const auto make : streams) {
      const Pair p = make();
      const Fd twin(dup(p.near));
      s.beside([&] { put(p.far, "a"); }, [&] { s.note(get(p.near)); });
      s.note(fcntl(twin, F_GETFL) & O_NONBLOCK);
      fcntl(twin, F_SETFL, O_NONBLOCK);
      s.note(get(p.near));
      fcntl(twin, F_SETFL, 0);
      s.beside([&] { put(p.far, "b"); }, [&] { s.note(get(twin)); });
    }
    const Pair p = pipe_pair();
    fcntl(p.far, F_SETFL, O_NONBLOCK);
    const Bytes bytes = plenty();
    s.note(write(p.far, bytes.data(), bytes.size()));
    s.note(write(p.far, bytes.data(), 1));
  });
}

TEST(SameAsThreads, SocketTimeoutsEndAWait) {
  expect_same([](Script& s) {
    const Pair p = unix_pair();
    s.beside([&] { put(p.far, "a"); }, [&] { s.note(get(p.near)); });
    set_timeout(p.near, SO_RCVTIMEO);
    s.note(get(p.near));
    put(p.far, "abc");
    Buffer buffer{};
    s.note(recv(p.near, buffer.data(), 8, MSG_WAITALL));

    set_timeout(p.far, SO_SNDTIMEO);
    const Bytes bytes = plenty(8 << 20);
    const ssize_t part = write(p.far, bytes.data(), bytes.size());
    s.note(part > 0 && part < std::ssize(bytes));
    s.note(write(p.far, bytes.data(), bytes.size()));

    Port port;
    listen(port.fd, 1);
    set_timeout(port.fd, SO_RCVTIMEO);
    s.note(accept(port.fd, nullptr, nullptr));
  });
}

TEST(SameAsThreads, ReceiveFlagsKeepTheirMeaning) {
  expect_same([](Script& s) {
    Pair p = tcp_pair();
    Buffer buffer{};
    s.note(recv(p.near, buffer.data(), 8, MSG_DONTWAIT));
    s.beside([&] { put(p.far, "abc"); }, [&] { s.note(recv(p.near, buffer.data(), 8, MSG_PEEK)); });
    s.beside([&] { put(p.far, "defghij"); }, [&] { s.note(recv(p.near, buffer.data(), 8, MSG_WAITALL)); });
    s.note(std::memcmp(buffer.data(), "abcdefgh", 8));
    iovec halves[] = {{buffer.data(), 3}, {&buffer[3], 5}};
    msghdr message{.msg_iov = halves, .msg_iovlen = 2};
    s.beside([&] { put(p.far, "klmnopq"); }, [&] { s.note(recvmsg(p.near, &message, MSG_WAITALL)); });
    s.note(std::memcmp(buffer.data(), "ijklmnop", 8));
    s.beside([&] { p.far.reset(); }, [&] { s.note(recv(p.near, buffer.data(), 8, MSG_WAITALL)); });
  });
}

TEST(SameAsThreads, WaitingForAllGetsWhatCameBeforeAReset) {
  expect_same([](Script& s) {
    Pair p = tcp_pair();
    const linger reset{1, 0};
    setsockopt(p.far, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    const int on = 1;
    setsockopt(p.far, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    Buffer buffer{};
    put(p.far, "ab");
    s.beside(
        [&] {
          put(p.far, "cdefgh");
          p.far.reset();
        },
        [&] { s.note(recv(p.near, buffer.data(), 8, MSG_WAITALL)); });
    s.note(get(p.near));
  });
}

TEST(SameAsThreads, DatagramsKeepTheirBoundariesAndSenders) {
  expect_same([](Script& s) {
    Port near(SOCK_DGRAM);
    Port far(SOCK_DGRAM);
    const auto send_three = [&] { sendto(far.fd, "abc", 3, 0, near.name(), sizeof near.address); };
    Buffer buffer{};
    sockaddr_in from{};
    socklen_t size = sizeof from;
    s.beside(send_three, [&] {
      s.note(recvfrom(near.fd, buffer.data(), 8, MSG_WAITALL, reinterpret_cast<sockaddr*>(&from), &size));
    });
    s.note(from.sin_port == far.address.sin_port);
    s.beside(send_three, [&] { s.note(recv(near.fd, buffer.data(), 2, MSG_TRUNC)); });

    iovec piece{buffer.data(), 8};
    std::array<mmsghdr, 2> messages{};
    for (mmsghdr& each : messages) each.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1};
    send_three();
    s.beside(send_three, [&] { s.note(recvmmsg(near.fd, messages.data(), 2, 0, nullptr)); });
    s.beside(send_three, [&] { s.note(recvmmsg(near.fd, messages.data(), 2, MSG_WAITFORONE, nullptr)); });
    near.connect_from(far.fd);
    s.note(sendmmsg(far.fd, messages.data(), 2, 0));
  });
}

TEST(SameAsThreads, ErrorsHaveLibcsErrno) {
  std::signal(SIGPIPE, SIG_IGN);
  expect_same([](Script& s) {
    Buffer buffer{};
    s.note(get(-1));
    s.note(get(1 << 30));
    s.note(get(Fd(open("/", O_RDONLY))));
    s.note(get(Fd(socket(AF_INET, SOCK_STREAM, 0))));
    for (const auto make : {pipe_pair, named_pipe_pair}) {
      Pair p = make();
      s.note(get(p.far));
      s.note(recv(p.near, buffer.data(), 1, 0));
      p.near.reset();
      s.note(write(p.far, "a", 1));
    }
    Pair tcp = tcp_pair();
    s.note(accept(tcp.near, nullptr, nullptr));
    const linger reset{1, 0};
    setsockopt(tcp.far, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    put(tcp.far, "ab");
    s.beside([&] { tcp.far.reset(); }, [&] { s.note(recv(tcp.near, buffer.data(), 8, MSG_WAITALL)); });
    s.note(get(tcp.near));
    s.note(send(tcp.near, "a", 1, MSG_NOSIGNAL));
    const timespec bad{0, -1};
    s.note(nanosleep(&bad, nullptr));
    s.note(clock_nanosleep(CLOCK_MONOTONIC, 0, &bad, nullptr));
    s.note(ppoll(nullptr, 0, &bad, nullptr));
  });
}

TEST(SameAsThreads, ConnectAndAccept) {
  expect_same([](Script& s) {
    Port port;
    s.note(port.connect_from(Fd(socket(AF_INET, SOCK_STREAM, 0))));
    listen(port.fd, 4);
    const Fd first(socket(AF_INET, SOCK_STREAM, 0));
    s.beside([&] { port.connect_from(first); },
             [&] { s.note(fcntl(Fd(accept4(port.fd, nullptr, nullptr, SOCK_NONBLOCK)), F_GETFL)); });
    const Fd second(socket(AF_INET, SOCK_STREAM, 0));
    s.note(port.connect_from(second));
    s.note(port.connect_from(second));
    s.note(fcntl(second, F_GETFL));
    s.note(fcntl(port.fd, F_GETFL));
  });
}

TEST(SameAsThreads, ConnectWaitsForRoomInAUnixBacklog) {
  expect_same([](Script& s) {
    const Fd listener(socket(AF_UNIX, SOCK_STREAM, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    s.note(bind(listener, name, sizeof address.sun_family));  // The kernel picks a name.
    getsockname(listener, name, &size);
    listen(listener, 0);
    const auto client = [] { return Fd(socket(AF_UNIX, SOCK_STREAM, 0)); };
    s.note(connect(client(), name, size));
    const Fd impatient = client();
    set_timeout(impatient, SO_SNDTIMEO);
    s.note(connect(impatient, name, size));
    s.beside([&] { close(accept(listener, nullptr, nullptr)); },
             [&] { s.note(connect(client(), name, size)); });
  });
}

TEST(SameAsThreads, ConnectTimesOutOnAFullTcpBacklog) {
  expect_same([](Script& s) {
    FullPort port;
    const Fd client(socket(AF_INET, SOCK_STREAM, 0));
    set_timeout(client, SO_SNDTIMEO);
    s.note(port.connect_from(client));
    s.note(port.connect_from(client));
    s.note(fcntl(client, F_GETFL));
  });
}

TEST(SameAsThreads, APlainThreadSharesADescriptor) {
  expect_same([](Script& s) {
    for (const auto make : streams) {
      const Pair p = make();
      int theirs = 0;
      std::thread reader([&] { theirs = get(p.near); });
      errno = EDOM;
      s.beside([&] { put(p.far, "aa"); }, [&] { s.note(get(p.near)); });
      reader.join();
      s.note(theirs);
    }
  });
}

TEST(SameAsThreads, PollSelectAndEpoll) {
  expect_same([](Script& s) {
    Pair p = unix_pair();
    const Pair quiet = pipe_pair();
    const auto after_a_byte = [&](const std::function<int()>& wait) {
      s.beside([&] { put(p.far, "a"); }, [&] { s.note(wait()); });
      get(p.near);
    };
    pollfd entries[] = {{quiet.near, POLLIN, 0}, {-1, POLLIN, 0}, {p.near, POLLIN, 0}, {p.near, POLLIN, 0}};
    s.note(poll(entries, 4, 0));
    s.note(poll(entries, 4, 2));
    s.note(poll(nullptr, 0, 1));
    after_a_byte([&] { return poll(entries, 4, -1); });
    for (const pollfd& entry : entries) s.note(entry.revents);
    sigset_t none;
    sigemptyset(&none);
    after_a_byte([&] { return ppoll(entries, 4, nullptr, &none); });

    fd_set set;
    const auto fill = [&] {
      FD_ZERO(&set);
      FD_SET(p.near, &set);
      FD_SET(quiet.near, &set);
      return &set;
    };
    timeval limit{0, 2000};
    s.note(::select(FD_SETSIZE, fill(), nullptr, nullptr, &limit));
    s.note(limit.tv_usec + FD_ISSET(p.near, &set));
    after_a_byte([&] { return ::select(quiet.near + 1, fill(), nullptr, nullptr, nullptr); });
    s.note(2 * FD_ISSET(p.near, &set) + FD_ISSET(quiet.near, &set));
    after_a_byte([&] { return pselect(FD_SETSIZE, fill(), nullptr, nullptr, nullptr, nullptr); });

    const Fd epoll(epoll_create1(0));
    epoll_event event{.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, p.near, &event);
    s.note(epoll_wait(epoll, &event, 1, 2));
    after_a_byte([&] { return epoll_wait(epoll, &event, 1, -1); });
    after_a_byte([&] { return epoll_pwait(epoll, &event, 1, -1, nullptr); });

    pollfd hang_up{p.near, 0, 0};
    s.beside([&] { p.far.reset(); }, [&] { s.note(poll(&hang_up, 1, -1)); });
    s.note(hang_up.revents);
    pollfd closed{1 << 30, POLLIN, 0};
    s.note(poll(&closed, 1, -1));
    s.note(closed.revents);
  });
}

TEST(SameAsThreads, EventfdsTerminalsAndFiles) {
  expect_same([](Script& s) {
    const Fd counter(eventfd(0, 0));
    std::uint64_t count = 0;
    s.beside([&] { eventfd_write(counter, 5); }, [&] { s.note(read(counter, &count, sizeof count)); });
    s.note(static_cast<long>(count));

    int ends[2] = {-1, -1};
    ASSERT_EQ(openpty(&ends[0], &ends[1], nullptr, nullptr, nullptr), 0);
    const Pair terminal{Fd(ends[1]), Fd(ends[0])};
    errno = EDOM;
    Buffer buffer{};
    s.beside([&] { put(terminal.far, "hi\n"); }, [&] { s.note(read(terminal.near, buffer.data(), 8)); });

    s.note(read(Fd(open("/proc/self/exe", O_RDONLY)), buffer.data(), 8));
    s.note(write(Fd(open("/dev/null", O_WRONLY)), "abc", 3));
  });
}

TEST(SameAsThreads, NameLookups) {
  expect_same([](Script& s) {
    const auto note_only = [&](long result) {  // The resolver leaves anything in errno.
      errno = EDOM;
      s.note(result);
    };
    const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    ASSERT_EQ(getaddrinfo("localhost", "80", &hints, &found), 0);
    std::array<char, NI_MAXHOST> name{};
    note_only(getnameinfo(found->ai_addr, found->ai_addrlen, name.data(), name.size(), nullptr, 0, 0));
    note_only(static_cast<long>(std::strlen(name.data())));
    freeaddrinfo(found);
    note_only(getaddrinfo("localhost", "no-such-service", &hints, &found));
    const hostent* host = gethostbyname("localhost");  // NOLINT(concurrency-mt-unsafe)
    ASSERT_NE(host, nullptr);
    note_only(host->h_addr_list[0][0]);
  });
}

}  // namespace
}  // namespace ramie::test
