#pragma once

#include <sys/types.h>

#include "base/domain/ids.h"
#include "base/system/files.h"

namespace evenkeel {

/// The process that jobs know as $PARALLEL_PID. From them SIGHUP means "start no more", as under GNU
/// parallel, while to `run` it means that its terminal has gone. SIGINT and SIGTERM are passed on.
class StandIn {
 public:
  /// Before any thread is started. It sets the variable.
  StandIn();
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  void standFor(BatchId batch);

 private:
  Descriptor toIt_;
  pid_t process_ = 0;
};

}  // namespace evenkeel
