#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/domain/hash.h"
#include "base/domain/ids.h"

namespace evenkeel {

/// Whose a checkpoint is.
struct CheckpointOwner {
  Key job = 0;
  AttemptId attempt;
};

/// Files and folders, as paths relative to `folder`. A folder comes before what is in it.
struct FileSet {
  std::string folder;
  std::vector<std::string> paths;
  std::vector<std::string> removed;
};

/// Gives a program's state a piece at a time, and then an empty one.
using StateSource = std::function<std::string_view()>;
using StateSink = std::function<void(std::string_view)>;

/// docs/moving.md has the format. The file appears only when it is whole and on the disk.
void writeCheckpoint(const std::string& path, CheckpointOwner owner, const std::vector<FileSet>& sets,
                     const StateSource& state);

/// These throw Spoilt if it is missing, damaged or another's, which they may find out only at its end.
/// Each set goes into the folder at its position.
void unpackFiles(const std::string& path, CheckpointOwner owner, const std::vector<std::string>& folders);
void unpackState(const std::string& path, CheckpointOwner owner, const StateSink& sink);

}  // namespace evenkeel
