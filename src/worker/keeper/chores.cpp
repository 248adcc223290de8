#include "worker/keeper/chores.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/domain/text.h"
#include "base/system/subprocess.h"

namespace evenkeel {

std::string Chores::run(const std::function<void()>& work) {
  Pipe report = makePipe();
  processes_.startHelper([&] {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(report.writer.get(), stream);
    ::umask(launch_.context.umask);
    return statusOf([&] {
      work();
      return 0;
    });
  });
  report.writer = {};
  for (; !processes_.helperStatus(); loop_.await(kForever)) {
    if (loop_.stopping()) processes_.killHelper();
  }
  const int status = *processes_.helperStatus();
  if (WIFSIGNALED(status) || loop_.stopping()) throw HelperKilled();
  std::string text(trimmed(readAll(report.reader.get(), "a helper's report")));
  if (status != 0) throwForStatus(WEXITSTATUS(status), text);
  return text;
}

std::string Chores::runRelay(const char* action, const std::vector<std::string>& words) {
  return run([&] {
    std::vector<std::string> all{helperPath("evenkeel-relay"), action, std::to_string(launch_.attempt.value)};
    all.insert(all.end(), words.begin(), words.end());
    replaceProcess(all);
  });
}

}  // namespace evenkeel
