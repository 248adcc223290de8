#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/domain/units.h"

/// Numbers with units as people type and read them. The parsers throw an Error that names `what`.
namespace evenkeel {

/// A finite decimal number that fills the whole text.
std::optional<double> toNumber(std::string_view text);
int parseInteger(std::string_view text, std::string_view what, int least, int most);
/// "90", "1.5h" or "1h30m"; above zero.
Seconds parseDuration(std::string_view text, std::string_view what);
/// "512M", "12 GB" or "1.5GiB". The prefixes are powers of 1024.
Bytes parseSize(std::string_view text, std::string_view what);

std::string toString(Seconds time);
std::string toString(Bytes size);
std::string toString(Joules energy);

/// "USR1", "SIGUSR1" or "10", of a signal that a program can catch.
int parseSignal(std::string_view text, std::string_view what);

}  // namespace evenkeel
