#pragma once

#include <string>
#include <vector>

namespace evenkeel {

using Words = std::vector<std::string>;

/// A tool has failed, and has said why.
struct ToolFailed {};

/// The path of a program of the toolchain, or an Error that names its package.
std::string tool(const std::string& name);
/// One of our own files that go into a program.
std::string part(const std::string& name);
/// Passes on what it prints, and explains what no portable program can have.
void runTool(const Words& words);
/// Clang, set up for WebAssembly.
Words clangFor(bool cxx);

/// Turns a linked WebAssembly module into a program for all instruction sets. `folder` is for its drafts.
void makeNative(const std::string& module, const std::string& folder, const std::string& output);

}  // namespace evenkeel
