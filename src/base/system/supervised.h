#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/system/event_loop.h"

namespace evenkeel {

/// Keeps a program running for as long as this object lives.
class Supervised {
 public:
  /// `words` are as for spawnDependent().
  Supervised(EventLoop& loop, std::vector<std::string> words);
  Supervised(const Supervised&) = delete;
  Supervised& operator=(const Supervised&) = delete;
  ~Supervised();

  void signal(int number) const;

 private:
  void check();

  std::vector<std::string> words_;
  pid_t process_ = 0;
  Seconds started_{};
  Seconds pause_{};
  Timer timer_;
};

}  // namespace evenkeel
