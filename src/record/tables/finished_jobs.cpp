#include "record/tables/finished_jobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

/// The log has the slot that a job got, and so a command with {%} is looked for with each of these.
constexpr int kSlotsTried = 512;
constexpr std::size_t kMostChoices = 2000;

std::vector<std::size_t> placesOf(const std::string& number, const std::string& command) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; (at = command.find(number, at)) != std::string::npos; at += number.size())
    places.push_back(at);
  return places;
}

}  // namespace

FinishedJobs::FinishedJobs(std::vector<JoblogEntry> log, bool rerunFailed) : rows_(std::move(log)) {
  std::erase_if(rows_, [&](const JoblogEntry& row) { return rerunFailed && !row.succeeded; });
  taken_.resize(rows_.size());
  for (const JoblogEntry& row : rows_) sequences_[row.sequence] = row.sent;
}

FinishedJobs::Index& FinishedJobs::indexFor(std::size_t places) {
  const auto [entry, fresh] = indexes_.try_emplace(places);
  for (std::size_t row = 0; fresh && row < rows_.size(); ++row) {
    const std::string number = std::to_string(rows_[row].sequence);
    const std::vector<std::size_t> found = placesOf(number, places == 0 ? "" : rows_[row].command);
    if (found.size() < places) continue;
    std::vector<char> chosen(found.size());
    std::fill_n(chosen.begin(), places, 1);
    for (std::size_t choices = 0;
         choices == 0 || (choices < kMostChoices && std::ranges::prev_permutation(chosen).found); ++choices) {
      std::string command = rows_[row].command;
      for (std::size_t at = found.size(); at-- > 0;) {
        if (chosen[at] != 0) command.replace(found[at], number.size(), std::to_string(kAnySequence));
      }
      entry->second[command].push_back(row);
    }
  }
  return entry->second;
}

bool FinishedJobs::takeCommand(const std::string& command) {
  const bool hasSlot = command.find(kSlotMarker) != std::string::npos;
  for (int slot = 1; slot <= (hasSlot ? kSlotsTried : 1); ++slot) {
    const std::string text(trimmed(withSlot(command, std::to_string(slot))));
    Index& index = indexFor(placesOf(std::to_string(kAnySequence), text).size());
    const auto found = index.find(text);
    if (found == index.end()) continue;
    std::vector<std::size_t>& rows = found->second;
    while (!rows.empty() && taken_[rows.back()]) rows.pop_back();
    if (!rows.empty()) return taken_[rows.back()] = true;
  }
  return false;
}

bool FinishedJobs::take(const JobSpec& job, const JobSpec* anyNumber) {
  // The jobs of --pipe differ only in their blocks.
  if (job.hasInput()) {
    const auto logged = sequences_.find(job.sequence);
    if (logged == sequences_.end()) return false;
    if (logged->second == Bytes{} || logged->second == job.inputSize()) return true;
    throw Error(
        fmt::format("--resume: block {} has {} bytes, and the joblog's had {}; give the same input, --block, "
                    "-N and -j as then",
                    job.sequence, job.inputSize().value, logged->second.value));
  }
  const auto takeAny = [&](const JobSpec& form) {
    return takeCommand(form.command.text) ||
           std::any_of(form.variants.begin(), form.variants.end(),
                       [&](const Command& variant) { return takeCommand(variant.text); });
  };
  return takeAny(job) || (anyNumber != nullptr && takeAny(*anyNumber));
}

std::uint32_t FinishedJobs::freeSequence(std::uint32_t wanted) {
  return sequences_.try_emplace(sequences_.contains(wanted) ? sequences_.rbegin()->first + 1 : wanted)
      .first->first;
}

}  // namespace evenkeel
