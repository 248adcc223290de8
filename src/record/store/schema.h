#pragma once

#include <string>

#include "base/system/disk.h"
#include "record/store/database.h"

namespace evenkeel {

int schemaVersion();

/// Reads the file, if there is one, and throws an Error if it is damaged, foreign or too new.
void inspectDatabase(const std::string& path, const Disk& disk);

/// The same but thorough, however large it is. Returns a summary.
std::string examineDatabase(const std::string& path);
/// Creates the tables, or brings those of an older version up to date in one transaction.
void migrate(Database& database);

}  // namespace evenkeel
