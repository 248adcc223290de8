#include "client/session/traced_runs.h"

#include <fmt/core.h>

#include "base/domain/text.h"
#include "base/table/table.h"
#include "record/kernel/analysis.h"

namespace evenkeel {
namespace {

constexpr std::string_view kFeatureColumns =
    "data_size,returns,control_instructions,loads,stores,multiplications,divisions,conditions,additions,"
    "subtractions,calls,functions,blocks,integer_operations,float_operations,instructions,loop_operations,"
    "loops,"
    "launches,work_items,estimated_operations,estimated_float_operations,estimated_memory_accesses";

}  // namespace

std::optional<Trace> traceOf(const Home& home, const AttemptRecord& attempt) {
  const auto text = tryReadFile(home.output(attempt.job, attempt.id, Stream::Trace));
  return text ? std::optional(parseTrace(*text)) : std::nullopt;
}

std::string runsHeader() { return fmt::format("program,device,seconds,{}\n", kFeatureColumns); }

std::string runsRow(const Home& home, const std::string& program, std::optional<double> size,
                    const AttemptRecord& attempt, const Trace& trace) {
  Features features = featuresOfTrace(home, trace);
  if (size) features["data_size"].number = *size;
  const Seconds elapsed = attempt.result.value().elapsed;
  std::string row = fmt::format("{},{},{:.6f}", csvCell(program), csvCell(attempt.kind),
                                std::max(elapsed - trace.compiling, elapsed / 100).count());
  for (const std::string& column : split(kFeatureColumns, ',')) row += "," + features[column].asText();
  return row + '\n';
}

}  // namespace evenkeel
