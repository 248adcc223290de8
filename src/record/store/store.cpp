#include "record/store/store.h"

#include "base/domain/text.h"
#include "record/codec/stored.h"
#include "record/store/schema.h"

namespace evenkeel {
namespace {

const std::string& inspected(const std::string& path) {
  inspectDatabase(path);
  return path;
}

}  // namespace

Store::Store(const std::string& path)
    : Records(inspected(path), Database::Access::Write), syncer_(path + "-wal") {
  // Small pages, because every start and end of a job rewrites a handful of them.
  database_.runScript(
      "PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
      "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 16777216");
  migrate(database_);
}

bool Store::commit(Durability durability, const std::function<void()>& work) {
  database_.transaction(work);
  if (durability == Durability::AtOnce) return syncer_.syncNow();
  syncer_.syncSoon();
  return true;
}

std::optional<BatchId> Store::batchWithToken(const std::string& token) {
  Query row = database_.query("SELECT id FROM batches WHERE token = ?", token);
  return row.step() ? std::optional(BatchId{row.as<std::uint32_t>(0)}) : std::nullopt;
}

BatchId Store::addBatch(const std::string& token, const BatchRecord& batch,
                        const std::vector<Device>& devices) {
  database_.run(
      "INSERT INTO batches (token, submitted, jobs, joblog_offset, devices, spec) VALUES (?, ?, ?, ?, ?, ?)",
      token, batch.submitted, batch.counts.total(), batch.joblogOffset, Blob{encodeDevices(devices)},
      Blob{encodeSpec(batch.spec)});
  return {static_cast<std::uint32_t>(database_.number("SELECT last_insert_rowid()"))};
}

void Store::addJob(JobId id, const JobSpec& job) {
  database_.run("INSERT INTO jobs VALUES (?, ?, 0, 0, ?, ?, ?)", id.batch, id.number, job.sequence,
                Blob{job.command.text}, Blob{encodeDetails(job)});
}

void Store::reviseClues(BatchId id, const std::vector<Clue>& clues) {
  std::optional<BatchRecord> batch = findBatch(id);
  if (!batch) return;
  batch->spec.clues = clues;
  database_.run("UPDATE batches SET spec = ? WHERE id = ?", Blob{encodeSpec(batch->spec)}, id);
}

void Store::reviseJob(JobId id, const JobSpec& job) {
  database_.run("UPDATE jobs SET details = ? WHERE batch = ? AND number = ?", Blob{encodeDetails(job)},
                id.batch, id.number);
}

void Store::cutJob(JobId id, const JobSpec& piece, const JobSpec& rest) {
  database_.run("UPDATE jobs SET command = ?, details = ? WHERE batch = ? AND number = ?",
                Blob{piece.command.text}, Blob{encodeDetails(piece)}, id.batch, id.number);
  addJob({id.batch, id.number + 1}, rest);
  database_.run("UPDATE batches SET jobs = jobs + 1 WHERE id = ?", id.batch);
}

void Store::setJobState(JobId id, JobState state, int failures) {
  database_.run("UPDATE jobs SET state = ?, failures = ? WHERE batch = ? AND number = ?", state, failures,
                id.batch, id.number);
}

void Store::cancelQueuedJobs(BatchId batch, std::optional<int> haltStatus) {
  database_.run(
      "UPDATE jobs SET state = ?2 WHERE batch = ?1 AND state = ?3 AND number NOT IN "
      "(SELECT number FROM attempts WHERE batch = ?1 AND outcome IS NULL)",
      batch, JobState::Cancelled, JobState::Queued);
  database_.run("UPDATE batches SET halt_status = ? WHERE id = ?", haltStatus, batch);
}

void Store::endBatch(BatchId batch, Instant at) {
  database_.run(
      "UPDATE batches SET ended = ?2, (done, failed) = "
      "(SELECT total(state = ?3), total(state = ?4) FROM jobs WHERE batch = ?1) WHERE id = ?1",
      batch, at, JobState::Done, JobState::Failed);
}

void Store::reopenBatch(const BatchRecord& batch) {
  database_.run("DELETE FROM notices WHERE batch = ?", batch.id);
  database_.run(
      "UPDATE batches SET ended = NULL, halt_status = NULL, spec = ?, joblog_offset = ?, joblog_results = ? "
      "WHERE id = ?",
      Blob{encodeSpec(batch.spec)}, batch.joblogOffset, batch.resultsBeforeJoblog, batch.id);
}

std::size_t Store::requeue(JobId id) {
  database_.run(
      "UPDATE jobs SET state = ?3, failures = 0 WHERE batch = ?1 AND ?2 IN (0, number) AND state IN (?4, ?5)",
      id.batch, id.number, JobState::Queued, JobState::Failed, JobState::Cancelled);
  return database_.rowsChanged();
}

AttemptId Store::lastAttempt() {
  return {static_cast<std::uint64_t>(
      database_.number("SELECT seq FROM sqlite_sequence WHERE name = 'attempts'"))};
}

void Store::addAttempt(const AttemptRecord& attempt, const Reason& reason) {
  std::string follows;
  for (const AttemptId earlier : attempt.follows)
    follows += (follows.empty() ? "" : ",") + std::to_string(earlier.value);
  database_.run(
      "INSERT INTO attempts (id, batch, number, devices, kind, variant, slot, started, predicted, spread, "
      "runs_known, reason, follows, lean) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      attempt.id, attempt.job.batch, attempt.job.number, join(attempt.devices, ","), attempt.kind,
      attempt.variant, attempt.slotNumber, attempt.started,
      attempt.prediction.median - attempt.prediction.transfer, attempt.prediction.spread,
      attempt.prediction.runs, Blob{encodeReason(reason)}, follows, attempt.prediction.lean);
}

void Store::markCancelling(AttemptId attempt) {
  database_.run("UPDATE attempts SET cancelling = 1 WHERE id = ?", attempt);
}

void Store::closeAttempt(AttemptId attempt, const AttemptResult& result) {
  database_.run(
      "UPDATE attempts SET outcome = ?, exit_code = ?, signal = ?, elapsed = ?, cpu_time = ?, peak_memory = "
      "?, "
      "stdout_size = ?, stderr_size = ?, watts = ? WHERE id = ?",
      result.outcome, result.exitCode, result.signal, result.elapsed, result.cpuTime, result.peakMemory,
      result.stdoutSize, result.stderrSize, result.power.value, attempt);
}

void Store::addResult(BatchId batch, AttemptId attempt) {
  database_.run(
      "INSERT INTO results VALUES (?1, 1 + coalesce((SELECT max(position) FROM results WHERE batch = ?1), "
      "0), ?2)",
      batch, attempt);
}

ExampleId Store::lastExample() {
  return {static_cast<std::uint64_t>(database_.number("SELECT max(id) FROM lessons"))};
}

void Store::addExample(const Example& example) {
  database_.run("INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", example.id,
                Blob{example.command.text}, Blob{encodeInputs(example.command.inputs)}, example.kind,
                example.width, example.elapsed, example.lowerBound, example.power.value,
                example.shares ? std::optional(example.shares->user) : std::nullopt,
                example.shares.value_or(CpuShares{}).system, Blob{example.command.features},
                Blob{encodeClues(example.command.clues)});
}

void Store::removeExample(ExampleId id) { database_.run("DELETE FROM lessons WHERE id = ?", id); }

void Store::addDelayExample(const DelayExample& example, bool loaded, std::size_t kept) {
  database_.run("INSERT INTO delay_lessons VALUES (NULL, ?, ?, ?, ?)", example.kind, loaded,
                Blob{encodeSituation(example.situation)}, example.delay);
  database_.run(
      "DELETE FROM delay_lessons WHERE id = (SELECT id FROM delay_lessons WHERE kind = ? AND loaded = ? "
      "ORDER BY id DESC LIMIT 1 OFFSET ?)",
      example.kind, loaded, kept);
}

void Store::addAbilityExample(const AbilityExample& example, std::size_t kept) {
  const auto& state = example.state;
  database_.run("INSERT INTO ability_lessons VALUES (NULL, ?, ?, ?, ?, ?, ?)", state[0], state[1], state[2],
                state[3], state[4], example.ability);
  database_.run("DELETE FROM ability_lessons WHERE id <= last_insert_rowid() - ?", kept);
}

void Store::addPaceExample(const PaceExample& example) {
  database_.run("INSERT INTO pace_lessons VALUES (NULL, ?, ?, ?, ?)", example.from, example.to,
                example.rateFrom, example.rateTo);
  database_.run("DELETE FROM pace_lessons WHERE id <= last_insert_rowid() - ?", PaceExample::kKept);
}

void Store::setMoveState(JobId id, const MoveState& moveState) {
  if (moveState.empty())
    return database_.run("DELETE FROM journeys WHERE batch = ? AND number = ?", id.batch, id.number);
  database_.run("REPLACE INTO journeys VALUES (?, ?, ?)", id.batch, id.number,
                Blob{encodeMoveState(moveState)});
}

void Store::setSpeeds(const std::string& kind, const Speeds& speeds) {
  database_.run("REPLACE INTO speeds VALUES (?, ?, ?, ?, ?)", kind, speeds.floatOperations,
                speeds.integerOperations, speeds.memoryBytes, speeds.cacheBytes);
}

void Store::addNotice(BatchId batch, const std::string& text) {
  database_.run("INSERT INTO notices (batch, text) VALUES (?, ?)", batch, text);
}

void Store::setMachine(const MachineRecord& machine) {
  if (machine.devices.empty()) return database_.run("DELETE FROM machines WHERE name = ?", machine.name);
  database_.run("REPLACE INTO machines VALUES (?, ?, ?)", machine.name, machine.instance,
                Blob{encodeDevices(machine.devices)});
}

void Store::noteDevice(const Device& device) {
  database_.run("REPLACE INTO devices_seen VALUES (?, ?, ?)", device.name, device.kind,
                Blob{encodeDevices({device})});
}

void Store::setDrained(const std::string& device, bool drained) {
  database_.run(drained ? "INSERT OR IGNORE INTO drained VALUES (?)" : "DELETE FROM drained WHERE device = ?",
                device);
}

std::vector<BatchId> Store::batchesEndedBefore(Instant time) {
  Query rows = database_.query("SELECT id FROM batches WHERE ended <= ?", time);
  std::vector<BatchId> ids;
  while (rows.step()) ids.push_back({rows.as<std::uint32_t>(0)});
  return ids;
}

void Store::removeBatch(BatchId batch) {
  for (const char* sql : {"DELETE FROM results WHERE batch = ?", "DELETE FROM attempts WHERE batch = ?",
                          "DELETE FROM jobs WHERE batch = ?", "DELETE FROM notices WHERE batch = ?",
                          "DELETE FROM journeys WHERE batch = ?", "DELETE FROM batches WHERE id = ?"}) {
    database_.run(sql, batch);
  }
}

void Store::shrink() { database_.runScript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"); }

}  // namespace evenkeel
