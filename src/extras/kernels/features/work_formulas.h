#pragma once

#include <map>
#include <string>

namespace llvm {
class Function;
class Instruction;
}  // namespace llvm

namespace evenkeel {

/// What one work-item of a kernel does, as kernel/kernel_file.h evaluates it. Both sides of a branch count.
struct WorkFormulas {
  std::map<std::string, std::string> counts;
  int dimensions = 1;
};

/// The kernel's helper functions must have been inlined, and its variables be in registers.
WorkFormulas workFormulasOf(llvm::Function& kernel);

/// Debugging and lifetime marks, and phis, are no work.
bool isBookkeeping(const llvm::Instruction& instruction);
bool isFloatOperation(const llvm::Instruction& instruction);

}  // namespace evenkeel
