// Both ends of the worker protocol. The first byte is the size of the pieces in which the rest arrives.

#include "thermite/worker.h"

#include <optional>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "fuzz/targets.hpp"
#include "sandbox/init/frames.hpp"

namespace thermite::fuzz {
namespace {

using sandbox::init::FrameReceiver;

constexpr std::size_t kMostReplyBytes = 1000;

std::optional<std::string> receive(std::string_view stream, std::size_t piece) {
  Pipe pipe = make_pipe();
  fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
  const Fd file = memory_file();
  FrameReceiver receiver(file.get(), kMostReplyBytes);
  FrameReceiver::State state = FrameReceiver::State::waiting;
  for (; state == FrameReceiver::State::waiting; state = receiver.pump(pipe.read.get())) {
    stream.empty() ? pipe.write.close() : write_all(pipe.write.get(), stream.substr(0, piece));
    stream.remove_prefix(std::min(piece, stream.size()));
  }
  const std::string reply = read_whole(file.get());
  require(reply.size() <= kMostReplyBytes, "no more than the limit is stored");
  return state == FrameReceiver::State::done ? std::optional(reply) : std::nullopt;
}

// What a worker that echoes writes for these requests.
std::string echo(std::string_view requests) {
  const Fd input = sealed_memory_file(requests);
  const Fd output = memory_file();
  const Fd log = memory_file();
  const std::array<Fd, 3> own{Fd(dup(0)), Fd(dup(1)), Fd(dup(2))};
  std::fflush(stdout);
  dup2(input.get(), 0);
  dup2(output.get(), 1);
  dup2(log.get(), 2);
  if (std::fseek(stdin, 0, SEEK_SET) != 0) throw_errno("rewind the input");
  std::clearerr(stdin);
  serve([](std::string_view request) { return request; });
  std::fflush(stdin);
  for (int fd = 0; fd < 3; ++fd) dup2(own.at(fd).get(), fd);
  return read_whole(output.get());
}

bool accepts(std::string_view input) {
  if (input.empty()) return false;
  const std::string_view stream = input.substr(1);
  require(echo(stream).starts_with("READY\n"), "a worker greets, whatever follows");
  const std::optional<std::string> reply = receive(stream, 1 + static_cast<unsigned char>(input[0]));
  if (!reply) return false;
  std::string_view body = stream;
  require(parse_integer(trim(take_line(body))) == std::ssize(*reply) && body.starts_with(*reply),
          "a reply is what was sent");
  const std::string frame = std::to_string(reply->size()) + "\n" + *reply;
  require(echo(frame + frame) == "READY\n" + frame + frame, "the harness reads what the judge does");
  return true;
}

std::vector<std::string> seeds() { return {"x0\n", "\0015\nhello", "\007300\n" + std::string(300, '\n')}; }

}  // namespace

const Target kWorker{"worker", accepts, seeds};

}  // namespace thermite::fuzz
