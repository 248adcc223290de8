#pragma once

#include "client/grammar/command_template.h"
#include "client/session/job_output.h"

namespace evenkeel {

struct ResultOptions {
  std::string name;                        ///< --results. If it is empty, each job gets a temporary file.
  std::optional<CommandTemplate> pattern;  ///< The same, for its replacement strings.
  std::string temporaryFolder;
  std::vector<std::string> argumentNames;
  std::size_t recordWidth = 0;
  bool printsNames = false;  ///< --files
  bool appends = false;
};

/// Saves the output of jobs that have ended, in GNU parallel's layouts.
class ResultFiles {
 public:
  explicit ResultFiles(ResultOptions options);

  /// Throws an Error if it could not save. It empties a table.
  void open();
  void save(Client& client, const JobRecord& job, const OutputStyle& style);
  [[nodiscard]] bool inTable() const { return form_ != Form::Files; }
  /// Whether an earlier run has saved that job's.
  [[nodiscard]] bool has(const JobSpec& job) const;

 private:
  enum class Form { Files, Csv, Tsv, JsonLines };
  struct Paths {
    std::string out;
    std::string err;
    std::string sequence;
  };

  [[nodiscard]] Paths pathsOf(const JobSpec& job, int slot) const;
  [[nodiscard]] std::string folderOf(const JobSpec& job) const;
  std::string saveInFiles(Client& client, const JobRecord& job, const OutputStyle& style) const;
  void addRow(Client& client, const JobRecord& job, const OutputStyle& style);
  std::string rowOf(const std::vector<std::string>& cells);

  ResultOptions options_;
  Form form_ = Form::Files;
  Descriptor table_;
  bool hasHeader_ = false;
  bool toldOfMark_ = false;
};

}  // namespace evenkeel
