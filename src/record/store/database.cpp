#include "record/store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

namespace evenkeel {
namespace {

[[noreturn]] void fail(sqlite3* database) {
  const int code = sqlite3_errcode(database);
  const char* path = sqlite3_db_filename(database, "main");
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw DamagedDatabase(fmt::format("the database {} is damaged ({})", path, sqlite3_errmsg(database)));
  }
  throw Error(fmt::format("cannot use the database {}: {}", path, sqlite3_errmsg(database)));
}

}  // namespace

Query::Query(Query&& other) noexcept
    : database_(other.database_),
      statement_(std::exchange(other.statement_, nullptr)),
      bound_(other.bound_) {}

Query::~Query() { sqlite3_reset(statement_); }

bool Query::step() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) fail(database_);
  return code == SQLITE_ROW;
}

bool Query::isNull(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }
std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }
double Query::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data == nullptr ? "" : data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Query::bind(double value) { sqlite3_bind_double(statement_, ++bound_, value); }
void Query::bind(std::int64_t value) { sqlite3_bind_int64(statement_, ++bound_, value); }
void Query::bind(std::nullopt_t /*null*/) { sqlite3_bind_null(statement_, ++bound_); }

void Query::bind(std::string_view text) {
  sqlite3_bind_text64(statement_, ++bound_, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT,
                      SQLITE_UTF8);
}

void Query::bind(Blob blob) {
  sqlite3_bind_blob64(statement_, ++bound_, blob.bytes.empty() ? "" : blob.bytes.data(), blob.bytes.size(),
                      SQLITE_TRANSIENT);
}

Database::Database(const std::string& path, Access access) {
  const int mode = access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  if (sqlite3_open_v2(path.c_str(), &handle_, mode | SQLITE_OPEN_NOMUTEX, nullptr) != SQLITE_OK) {
    const std::string cause = sqlite3_errmsg(handle_);
    sqlite3_close(handle_);
    throw Error(fmt::format("cannot open the database {}: {}", path, cause));
  }
  sqlite3_busy_timeout(handle_, access == Access::Read ? 60'000 : 2'000);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

sqlite3_stmt* Database::compiled(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK)
    fail(handle_);
  return statement;
}

std::int64_t Database::number(const char* sql) {
  Query row = query(sql);
  return row.step() ? row.integer(0) : 0;
}

void Database::runScript(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle_);
}

void Database::transaction(const std::function<void()>& work) {
  run("BEGIN");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // After some errors SQLite has already rolled back, and this one fails harmlessly.
    sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

std::size_t Database::rowsChanged() const { return static_cast<std::size_t>(sqlite3_changes64(handle_)); }

}  // namespace evenkeel
