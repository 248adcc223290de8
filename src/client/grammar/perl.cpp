#include "client/grammar/perl.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/system/processes.h"
#include "base/system/subprocess.h"

namespace evenkeel {

Perl::Perl() {
  const std::string program = requireProgram("perl", "perl");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throwSystemError("cannot start perl");
  link_ = Descriptor(ends[0]);
  const Descriptor its(ends[1]);
  process_ = spawnDependent({program, "-e", std::string(kPerlEvaluator)}, {its.get()});
}

Perl::~Perl() {
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

/// Fields end with a NUL, which no argument can hold. A request starts with their number.
std::pair<std::string, std::string> Perl::ask(const std::vector<std::string_view>& fields) {
  std::string request = std::to_string(fields.size()) + '\0';
  for (const std::string_view field : fields) request.append(field) += '\0';
  const std::lock_guard guard(mutex_);
  ::send(link_.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string reply;
  while (std::count(reply.begin(), reply.end(), '\0') < 2) {
    std::array<char, 16384> piece;
    const ssize_t count = ::read(link_.get(), piece.data(), piece.size());
    if (count == 0 || (count < 0 && errno != EINTR))
      throw Error("perl has ended in the middle of an expression");
    reply.append(piece.data(), std::max<ssize_t>(count, 0));
  }
  std::vector<std::string> parts = split(reply, '\0');
  if (parts[0] == "error") throw Error("perl: " + printable(trimmed(parts[1]), 400));
  return {std::move(parts[0]), std::move(parts[1])};
}

std::string Perl::compile(std::string_view code, const std::vector<std::string_view>& captures) {
  for (const char* name : {"$Global::", "$opt::", "@opt::"}) {
    if (code.find(name) != std::string_view::npos)
      throw Error(
          fmt::format("GNU parallel's own variables, such as {}..., are not there; use $_, @arg, seq(), "
                      "slot() and total_jobs()",
                      name));
  }
  std::vector<std::string_view> fields{"compile", code};
  fields.insert(fields.end(), captures.begin(), captures.end());
  return ask(fields).second;
}

Value Perl::evaluate(const std::string& expression, const Subject& subject) {
  const std::array numbers{std::to_string(subject.job.sequence), std::to_string(subject.slot),
                           std::to_string(subject.job.total)};
  std::vector<std::string_view> fields{"evaluate", expression, subject.argument};
  fields.insert(fields.end(), numbers.begin(), numbers.end());
  fields.insert(fields.end(), subject.job.arguments.begin(), subject.job.arguments.end());
  auto [outcome, text] = ask(fields);
  return {std::move(text), outcome == "quoted", outcome == "skip"};
}

}  // namespace evenkeel
