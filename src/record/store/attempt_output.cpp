#include "record/store/attempt_output.h"

#include <algorithm>

namespace evenkeel {

AttemptOutput::AttemptOutput(Records& records, const Home& home, const AttemptRecord& attempt, Stream stream,
                             const Disk& disk)
    : records_(records), home_(home), disk_(disk), job_(attempt.job), stream_(stream) {
  for (const AttemptId earlier : attempt.follows) parts_.push_back({earlier});
  parts_.push_back({attempt.id});
}

bool AttemptOutput::inRecord(Part& part) {
  if (auto output = part.text ? std::nullopt : records_.outputOf(part.attempt))
    part.text = std::move(output->at(static_cast<std::size_t>(stream_)));
  return part.text.has_value();
}

// A file goes only after the record has its text, so the record is asked again after each look at the file.

Bytes AttemptOutput::sizeOf(Part& part) {
  const Bytes inFile = inRecord(part) ? Bytes{} : disk_.size(pathOf(part));
  return inRecord(part) ? Bytes{part.text->size()} : inFile;
}

Bytes AttemptOutput::size() {
  Bytes sum;
  for (Part& part : parts_) sum += sizeOf(part);
  return sum;
}

std::string AttemptOutput::read(Bytes offset, Bytes most) {
  for (Part& part : parts_) {
    const Bytes size = sizeOf(part);
    if (offset >= size) {
      offset -= size;
      continue;
    }
    std::string bytes = part.text ? "" : disk_.read(pathOf(part), offset, std::min(most, size - offset));
    if (!bytes.empty() || !inRecord(part)) return bytes;
    return part.text->substr(std::min<std::size_t>(offset.value, part.text->size()), most.value);
  }
  return "";
}

}  // namespace evenkeel
