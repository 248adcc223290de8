#include "system/input_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "domain/shell_words.h"

namespace evenkeel {
namespace {

constexpr std::size_t kWordsRemembered = 4096;
constexpr std::size_t kMostInputs = 8;

}  // namespace

InputMeter::InputMeter(const std::string& folder) : folder_(tryOpen(folder, O_PATH | O_DIRECTORY)) {}

std::optional<Bytes> InputMeter::sizeOf(const std::string& path) {
  if (const auto known = seen_.find(path); known != seen_.end()) return known->second;
  struct stat status {};
  std::optional<Bytes> size;
  if (::fstatat(folder_.get(), path.c_str(), &status, 0) == 0 && S_ISREG(status.st_mode)) {
    size = Bytes{static_cast<std::uint64_t>(status.st_size)};
  }
  if (seen_.size() < kWordsRemembered) seen_.emplace(path, size);
  return size;
}

void InputMeter::measure(Command& command) {
  command.inputs.clear();
  const std::vector<std::string> words = commandWords(command.text);
  for (std::size_t i = 1; i < words.size() && command.inputs.size() < kMostInputs; ++i) {
    const std::string path(valueOfWord(words[i]));
    if (path.empty() || path[0] == '-' || path.find(kSlotMarker) != std::string::npos) continue;
    if (const auto size = sizeOf(path)) command.inputs.push_back({path, *size});
  }
}

void InputMeter::measure(JobSpec& job) {
  measure(job.command);
  for (Command& variant : job.variants) measure(variant);
}

}  // namespace evenkeel
