#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/domain/example.h"

/// The CSV file of `history export`, an example a row.
namespace evenkeel {

inline constexpr std::string_view kHistoryHeader =
    "command,kind,seconds,ended,width,inputs,watts,user_share,system_share,features,clues,"
    "peak_memory_bytes,peak_gpu_memory_bytes,cores,cores_wanted,ran_out_of\n";

std::string historyRow(const Example& example);
/// Only command, kind and seconds are required.
std::vector<Example> parseHistory(std::string text, const std::string& name);

}  // namespace evenkeel
