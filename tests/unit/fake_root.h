#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/system/files.h"

namespace evenkeel::test {

/// A folder that stands in for / of another machine.
class FakeRoot : public testing::Test {
 protected:
  FakeRoot() { EXPECT_NE(::mkdtemp(root.data()), nullptr); }
  ~FakeRoot() override { removeTree(root); }

  void put(const std::string& path, const std::string& content) const {
    makeFolders(root + path.substr(0, path.rfind('/')));
    writeFile(root + path, content);
  }

  std::string root = testing::TempDir() + "evenkeel-XXXXXX";
};

}  // namespace evenkeel::test
