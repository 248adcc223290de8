#include "server/second_look.h"

#include <algorithm>

#include "client/inspect/command_inspector.h"
#include "client/inspect/file_stamps.h"

namespace evenkeel {
namespace {

void addMissing(const std::vector<Clue>& found, const std::vector<Clue>& shared, Command& command) {
  std::copy_if(found.begin(), found.end(), std::back_inserter(command.clues), [&](const Clue& clue) {
    return std::none_of(shared.begin(), shared.end(), [&](const Clue& other) {
      return other.sort == clue.sort && other.name == clue.name;
    });
  });
}

}  // namespace

void lookAgain(Revision& revision) {
  std::map<std::uint32_t, std::vector<JobSpec*>> parts;
  for (JobSpec& job : revision.jobs) parts[job.part].push_back(&job);
  for (const auto& [part, jobs] : parts) {
    BatchSpec& spec = revision.specs.at(part);
    FileStamps stamps(spec.launch.folder);
    for (JobSpec* job : jobs) stamps.refresh(*job);
    const std::vector<Clue> found = inspectJobs(jobs, spec.launch).sharedClues();
    if (revision.whole && part == 0) spec.clues = found;
    for (JobSpec* job : jobs) {
      addMissing(found, spec.clues, job->command);
      for (Command& variant : job->variants) addMissing(found, spec.clues, variant);
    }
  }
}

}  // namespace evenkeel
