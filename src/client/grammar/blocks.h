#pragma once

#include "client/grammar/block_cutter.h"

namespace evenkeel {

struct BlockOptions {
  CutOptions cut;
  std::vector<std::string> files;  ///< For --pipe-part.
  std::size_t partsPerSlot = 0;    ///< If it is set, it decides their size.
  std::size_t slots = 1;
  bool removesMarks = false;
  bool skipsBlank = false;
  bool roundRobin = false;
  /// Where the blocks of a stream are kept. Empty if only their sizes are wanted.
  std::string folder;
  bool durable = false;  ///< They must outlast a power cut.
  bool mayStream = false;
  std::function<void(std::string_view)> warn;
};

/// What one job reads.
using Block = std::vector<FileRange>;

/// The standard input of each job of --pipe or --pipe-part. It is in files, so that every try gets the same.
class Blocks {
 public:
  explicit Blocks(BlockOptions options);

  /// Whether some are still to come after the first take().
  [[nodiscard]] bool streams() const { return streams_; }
  [[nodiscard]] bool ended() const { return ready_.empty() && (!cutter_ || cutter_->ended()); }
  /// Up to `most` of a stream, after waiting up to `patience` for one. Otherwise all.
  std::vector<Block> take(std::size_t most, Seconds patience);

 private:
  void cutFiles();
  /// Until that time, the end of the input, or `enough`. Past the first block, it waits only until `soon`.
  void gather(Seconds until, Seconds soon, const std::function<bool(std::size_t bytes)>& enough);
  void keep(std::string_view text);

  BlockOptions options_;
  std::optional<BlockCutter> cutter_;
  std::vector<Block> ready_;
  std::size_t kept_ = 0;
  bool streams_ = false;
};

}  // namespace evenkeel
