#include "worker/keeper/job_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/domain/environment.h"
#include "base/domain/text.h"
#include "base/system/processes.h"

namespace evenkeel {
namespace {

constexpr std::string_view kPlainCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 -_.+/=:,@%";
/// Words that a shell handles itself although a program of that name may exist.
constexpr std::string_view kShellWords =
    ". : alias bg bind break builtin caller case cd command compgen complete continue coproc declare dirs "
    "disown do "
    "done echo elif else enable env esac eval exec exit export fc fg fi for function getopts hash help "
    "history if in "
    "jobs kill let local logout mapfile popd printenv printf pushd pwd read readarray readonly return select "
    "set "
    "shift shopt source suspend test then time times trap type typeset ulimit umask unalias unset until wait "
    "while";

void pinTo(const std::vector<int>& cpus) {
  static const std::vector<int> kUnpinned = allowedCpus();
  static std::vector<int> current;
  if (cpus == current) return;
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus.empty() ? kUnpinned : cpus) CPU_SET(cpu, &set);
  if (::sched_setaffinity(0, sizeof set, &set) != 0)
    throwSystemError(fmt::format("cannot pin the job to CPUs {}", fmt::join(cpus, ",")));
  current = cpus;
}

/// Returns -1 with errno set if it cannot be started.
pid_t spawn(std::vector<std::string> words, const LaunchContext& context, int out, int err,
            const std::vector<int>& passed) {
  const auto program =
      findProgram(words[0], valueIn(context.environment, "PATH").value_or("/usr/bin:/bin"), context.folder);
  errno = ENOENT;
  if (!program) return -1;

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  for (int number = kFirstJobDescriptor; const int descriptor : passed)
    ::posix_spawn_file_actions_adddup2(&actions, descriptor, number++);
  ::posix_spawn_file_actions_addchdir_np(&actions, context.folder.c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string environment = context.environment;
  std::vector<char*> variables;
  for (std::size_t at = 0; at < environment.size(); at = environment.find('\0', at) + 1)
    variables.push_back(&environment[at]);
  variables.push_back(nullptr);
  pid_t child = -1;
  const int failure = ::posix_spawn(&child, program->c_str(), &actions, &attributes, pointersTo(words).data(),
                                    variables.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  return failure == 0 ? child : -1;
}

}  // namespace

std::optional<std::vector<std::string>> plainWords(const std::string& command, const LaunchContext& context) {
  if (!isListed(baseName(context.shell), "sh dash bash") ||
      command.find_first_not_of(kPlainCharacters) != std::string::npos)
    return std::nullopt;
  std::vector<std::string> words = split(command, ' ');
  std::erase(words, "");
  if (words.empty() || words[0].find_first_of("=%") != std::string::npos || isListed(words[0], kShellWords))
    return std::nullopt;
  // /bin/true answers --help and --version, and the shell's own does not.
  if (isListed(words[0], "true false") && words.size() == 2 && words[1].starts_with("--"))
    return std::nullopt;
  for (const std::string& name :
       {fmt::format("BASH_FUNC_{}%%", words[0]), std::string("BASH_ENV"), std::string("SHELLOPTS")}) {
    if (valueIn(context.environment, name)) return std::nullopt;
  }
  return words;
}

pid_t startJob(const message::Launch& launch, int out, int err, const std::vector<int>& passed) {
  const LaunchContext& context = launch.context;
  pinTo(launch.cpus);
  const mode_t ownMask = ::umask(context.umask);
  const auto wrapped = [&](std::vector<std::string> words) {
    words.insert(words.begin(), launch.wrapper.begin(), launch.wrapper.end());
    return words;
  };
  const auto words = plainWords(launch.command, context);
  pid_t child = words ? spawn(wrapped(*words), context, out, err, passed) : -1;
  // The shell also runs scripts without a #! line, and has the usual words for a missing program.
  if (child < 0) child = spawn(wrapped({context.shell, "-c", launch.command}), context, out, err, passed);
  const int cause = errno;
  ::umask(ownMask);
  if (child < 0) {
    if (::access(context.folder.c_str(), X_OK) != 0)
      throwSystemError("cannot enter the folder " + context.folder);
    errno = cause;
    throwSystemError("cannot start " + (launch.wrapper.empty() ? context.shell : launch.wrapper[0]));
  }
  static const int kOwnNiceness = ::getpriority(PRIO_PROCESS, 0);
  if (context.niceness != kOwnNiceness) ::setpriority(PRIO_PGRP, static_cast<id_t>(child), context.niceness);
  return child;
}

}  // namespace evenkeel
