// The answers of Records about edges and files.

#include "record/codec/stored.h"
#include "record/store/records.h"

namespace evenkeel {
namespace {

/// The first and one past the last of the paths that are that one, or below it.
std::pair<std::string, std::string> rangeOf(const std::string& path, bool below) {
  return {below ? path + '/' : path, path + static_cast<char>(below ? '/' + 1 : '\0')};
}

}  // namespace

bool Records::failed(JobId id) {
  if (id.number == 0) {
    const std::optional<BatchRecord> batch = findBatch(id.batch);
    return batch && (!batch->ended || batch->exitStatus() != 0);
  }
  return database_
      .query(
          "SELECT 1 FROM jobs j JOIN batches b ON b.id = j.batch WHERE b.id = ? AND j.number = ? AND j.state "
          "!= ? AND b.presence = 0",
          id.batch, id.number, JobState::Done)
      .step();
}

std::optional<JobId> Records::abandonedFor(JobId id) {
  const std::vector<JobId> causes = readJobIds(
      database_.query("SELECT cause_batch, cause_number FROM abandoned WHERE batch = ? AND number IN (0, ?)",
                      id.batch, id.number));
  return causes.empty() ? std::nullopt : std::optional(causes.back());
}

JobId Records::rootCauseOf(JobId id) {
  constexpr int kLongestChain = 1000;
  for (int step = 0; step < kLongestChain; ++step) {
    const std::optional<JobId> cause = abandonedFor(id);
    if (!cause) break;
    id = *cause;
  }
  return id;
}

std::optional<JobId> Records::anyCauseIn(BatchId batch) {
  const std::vector<JobId> causes = readJobIds(
      database_.query("SELECT cause_batch, cause_number FROM abandoned WHERE batch = ? LIMIT 1", batch));
  return causes.empty() ? std::nullopt : std::optional(causes[0]);
}

AttemptId Records::lastAttemptOf(JobId id) {
  Query row = database_.query("SELECT max(id) FROM attempts WHERE batch = ? AND number BETWEEN ? AND ?",
                              id.batch, id.number, id.number == 0 ? ~0U : id.number);
  return {row.step() ? row.as<std::uint64_t>(0) : 0};
}

std::vector<JobId> Records::makersOf(const std::string& path, bool below) {
  const auto [first, past] = rangeOf(path, below);
  return readJobIds(database_.query(
      "SELECT m.batch, m.number FROM makers m CROSS JOIN batches b CROSS JOIN jobs j "
      "WHERE m.path >= ? AND m.path < ? AND b.id = m.batch AND b.presence = 0 AND b.ended IS NULL AND "
      "j.batch = b.id AND j.number = m.number AND j.number <= b.jobs AND j.state = ? AND (j.round >= "
      "b.cancelled_before OR "
      "EXISTS (SELECT 1 FROM attempts a WHERE a.batch = b.id AND a.number = j.number AND a.outcome IS NULL))",
      Blob{first}, Blob{past}, JobState::Queued));
}

std::vector<std::pair<std::string, JobId>> Records::unmadeOutputs(const std::string& path, bool below) {
  const auto [first, past] = rangeOf(path, below);
  Query rows = database_.query(
      "SELECT path, batch, number FROM (SELECT m.path, m.batch, m.number, max((m.batch << 30) + m.number) "
      "FROM makers m CROSS JOIN batches b WHERE m.path >= ? AND m.path < ? AND b.id = m.batch AND b.presence "
      "= 0 AND "
      "m.number <= b.jobs GROUP BY m.path) CROSS JOIN jobs USING (batch, number) WHERE state != ?",
      Blob{first}, Blob{past}, JobState::Done);
  std::vector<std::pair<std::string, JobId>> outputs;
  while (rows.step())
    outputs.emplace_back(rows.bytes(0), JobId{{rows.as<std::uint32_t>(1)}, rows.as<std::uint32_t>(2)});
  return outputs;
}

std::optional<Product> Records::product(const std::string& path) {
  Query row = database_.query("SELECT recipe, inputs, attempt FROM products WHERE path = ?", Blob{path});
  if (!row.step()) return std::nullopt;
  return Product{row.as<Key>(0), decodeStamps(row.bytes(1)), {row.as<std::uint64_t>(2)}};
}

}  // namespace evenkeel
