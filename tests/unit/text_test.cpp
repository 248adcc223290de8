#include "base/domain/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/pattern/pattern.h"
#include "base/table/table.h"

namespace evenkeel {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Quantities, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parseDuration("1h30m", "x").count(), 5400);
  EXPECT_EQ(parseDuration(" 1.5 min", "x").count(), 90);
  EXPECT_EQ(parseSize("1.5GiB", "x").value, 3ULL << 29);
  for (const char* text : {"", "0", "-1", "1x", "h", "1.2.3", "inf", "1:30"})
    EXPECT_THROW(parseDuration(text, "x"), Error) << text;
  for (const char* text : {"", "G", "-1G", "12", "1Q", "1e30G"})
    EXPECT_THROW(parseSize(text, "x"), Error) << text;
}

TEST(Text, Utf16IsReadInBothOrdersAndDespiteDamage) {
  using namespace std::string_literals;
  EXPECT_EQ(withoutByteOrderMark("\xFF\xFE\xE9\0\x3D\xD8\0\xDE\n\0"s), "\u00e9\U0001F600\n");
  EXPECT_EQ(withoutByteOrderMark("\xFE\xFF\0\xE9\xD8\x3D\xDE\0\0\n"s), "\u00e9\U0001F600\n");
  EXPECT_EQ(withoutByteOrderMark("\xFF\xFEx\0\x3D\xD8\x3D\xD8y"s), "x");
  EXPECT_EQ(printable("\u00e9\xC0\x80\xED\xA0\x80\xE2\x82"), "\u00e9\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(Pattern, SplitsAtEachMatchHoweverLongOrEmpty) {
  const std::string line = "a" + std::string(100'000, ' ') + "b ";
  EXPECT_THAT(Pattern(" +").split(line), testing::ElementsAre("a", "b", ""));
  EXPECT_THAT(Pattern("\\u0009").split("a\tb"), testing::ElementsAre("a", "b"));
  EXPECT_THAT(Pattern("(?=b)").split("abab"), testing::ElementsAre("a", "ba", "b"));
  EXPECT_THAT([] { Pattern("(a"); }, ThrowsMessage<Error>(HasSubstr("parenthesis")));
}

TEST(TextProperties, AnyWordSurvivesQuotingAndIsPrintable) {
  EXPECT_TRUE(rc::check([](const std::string& word) {
    RC_ASSERT(commandWords("echo " + shellQuoted(word)) == (std::vector<std::string>{"echo", word}));
    RC_ASSERT(isUtf8(printable(word)));
    RC_ASSERT(printable(word).find_first_of("\x1b\r\n") == std::string::npos);
  }));
}

TEST(TableProperties, AnyTextSurvivesACellAndIsNoFormula) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("=+-@'\",;\t\r\n a1\xff")));
    const std::string cell = csvCell(text);
    RC_ASSERT(std::string(Table("command,n\n" + cell + ",1\n", "t", "command").text(0, 0)) == text);
    const std::size_t first = cell.starts_with('"') ? 1 : 0;
    RC_ASSERT(cell.find_first_of("=+-@", first) != first);
  }));
}

TEST(Table, ReadsTheSameHoweverItWasSaved) {
  for (const std::string text : {
           "command,seconds:a\n\"x, y\",1234.5\nz,0.125\n",
           "\uFEFFCommand , Seconds: A\r\n\"x, y\", 1234.5 \r\n\r\nz,0.125",
           "My jobs;\n;\nCOMMAND;seconds:a\nx, y;1234,5\nz;0,125\n;\n",
           "command;seconds:a\nx, y;1\u00a0234,5\nz;0,125\n",
           "sep=;\ncommand;seconds:a\nx, y;1.234,5\nz;1,25E-01\n",
           "command\tseconds:a\t\rx, y\t1,234.5\t\rz\t.125\t\r",
           "command,seconds:a\n\"x, y\",\"1234,5\"\nz,\"0,125\"\n",
       }) {
    const Table table(text, "t.csv", "command");
    ASSERT_EQ(table.size(), 2) << text;
    EXPECT_EQ(table.text(0, table.require("command")), "x, y");
    EXPECT_EQ(table.number(0, table.require("seconds:a")), 1234.5) << text;
    EXPECT_EQ(table.number(1, 1), 0.125) << text;
  }
}

TEST(Table, ASignChangesNothingButTheSign) {
  const Table table("command,a,b,c\nx,\"16,16\",-0.125,-1.250\n", "t.csv", "command");
  EXPECT_EQ(table.signedNumber(0, 2), -0.125);
  EXPECT_THROW(static_cast<void>(table.signedNumber(0, 3)), Error);
}

TEST(Table, RefusesWhatIsAmbiguousOrWrongWithItsRowAndColumn) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"command,s\n\nx,\"1,234\"\n", "row 3, column 's': '1,234' is ambiguous"},
           {"command;s\nx;1.234\ny;2,5\n", "row 2, column 's': '1.234' is ambiguous"},
           {"command,s\nx,-1\n", "row 2, column 's': '-1' is negative"},
           {"command,s\nx,nan\n", "row 2, column 's': 'nan' is not a number"},
           {"command,s\nx,12 s\n", "'12 s' is not a number"},
           {"command,s\nx,1,5\n", "row 2, column 3"},
           {"command,s\nx\n", "row 2, column 's'"},
           {"command,s\n\"x,1\ny,2\n", "row 2: a quote is never closed"},
           {"command,s,S\n", "'s' is there twice"},
           {"comand,s\n", "is 'comand' misspelt?"},
       }) {
    const std::string& content = text;
    EXPECT_THAT([&] { return Table(content, "t.csv", "command").number(0, 1); },
                ThrowsMessage<Error>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace evenkeel
