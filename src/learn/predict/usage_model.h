#pragma once

#include <deque>
#include <map>

#include "base/domain/example.h"
#include "base/domain/hash.h"

namespace evenkeel {

/// So little that much of it is libraries, which all jobs share.
inline constexpr Bytes kSlightMemory{16 << 20};

/// What one program's latest runs took of one sort of memory. It turns the learner's belief into an amount to
/// book.
class MemoryRecord {
 public:
  void add(Bytes peak);
  /// Whether its runs are large enough to be worth predicting one by one.
  [[nodiscard]] bool matters() const;
  /// For when they are not.
  [[nodiscard]] MemoryEstimate roughly() const;
  /// `belief` is over amounts in kMemoryUnit, as if they were seconds.
  [[nodiscard]] MemoryEstimate estimate(const Prediction& belief) const;

 private:
  std::deque<Bytes> peaks_;
  Bytes largest_;
};

/// About what a program of which nothing is known may take.
inline constexpr double kMemoryUnit = 64 << 20;

/// How many cores one program keeps busy on each kind.
class CoreRecord {
 public:
  void add(Key kind, const Usage& usage);
  [[nodiscard]] double on(Key kind) const;

 private:
  struct Seen {
    double cores = 0;
    double runs = 0;  ///< That nothing held back. Until there is one, `cores` is what the others wanted.
  };

  std::map<Key, Seen> kinds_;
  double latest_ = 0;
};

}  // namespace evenkeel
