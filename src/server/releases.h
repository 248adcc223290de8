#pragma once

#include "server/recorder.h"

namespace evenkeel {

/// Lets a job or batch start once what it came after has ended, after another look at its files.
class Releases {
 public:
  Releases(const Context& context, Scheduler& scheduler, Journal& journal, Recorder& recorder)
      : context_(context), scheduler_(scheduler), journal_(journal), recorder_(recorder) {}

  /// With number 0, it is the batch.
  void unblocked(JobId id);

 private:
  struct Work;

  bool copySome(const std::shared_ptr<Work>& work);
  bool releaseSome(Work& work);
  void releaseBatch(Work& work);

  const Context& context_;
  Scheduler& scheduler_;
  Journal& journal_;
  Recorder& recorder_;
  /// The jobs that are unblocked in one turn are looked at together.
  std::map<BatchId, std::shared_ptr<Work>> gathering_;
};

}  // namespace evenkeel
