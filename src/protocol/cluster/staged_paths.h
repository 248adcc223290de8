#pragma once

#include <string>
#include <vector>

#include "base/domain/batch_spec.h"
#include "base/domain/job.h"

namespace evenkeel {

/// A user's --input or --output as such a path, or else an Error.
std::string innerPath(const std::string& given, const char* option);

/// The regular files that `path`, a file or a folder, stands for. Their paths start with it.
/// Links are followed.
std::vector<InputFile> filesOf(const std::string& folder, const std::string& path);

/// Where an attempt's outputs gather, in the batch's folder so that they can be renamed into place.
std::string arrivalFolder(const BatchSpec& spec, AttemptId attempt);
/// Moves what has gathered into place, and syncs the new names. Doing it again is harmless.
void deliverOutputs(const BatchSpec& spec, AttemptId attempt, const std::vector<std::string>& outputs);

/// What the relay prints after a transfer. Zeros if it failed.
std::pair<Bytes, Seconds> parseTransfer(const std::string& text);

}  // namespace evenkeel
