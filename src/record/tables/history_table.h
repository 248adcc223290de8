#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/domain/lesson.h"

/// The CSV file of `history export`, a lesson a row.
namespace evenkeel {

inline constexpr std::string_view kHistoryHeader =
    "command,kind,seconds,ended,width,inputs,watts,user_share,system_share,features,clues\n";

std::string historyRow(const Lesson& lesson);
/// Only command, kind and seconds are required.
std::vector<Lesson> parseHistory(std::string text, const std::string& name);

}  // namespace evenkeel
