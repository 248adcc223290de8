// evenkeel-features: reads unoptimised LLVM bitcode of OpenCL kernels, and prints their features as JSON.
// It is a program of its own because LLVM cannot share a process with an OpenCL driver's other LLVM.
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>

#include "record/kernel/kernel_file.h"
#include "work_formulas.h"

namespace evenkeel {
namespace {

using namespace llvm;

void runPasses(Module& module, const char* passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  cantFail(unwrap(LLVMRunPasses(wrap(&module), passes, nullptr, options)));
  LLVMDisposePassBuilderOptions(options);
}

bool isOneOf(const Instruction& instruction, std::initializer_list<unsigned> opcodes) {
  return is_contained(opcodes, instruction.getOpcode());
}

/// Rahmani et al.'s table 2, over the kernel and the functions that it calls, each counted once.
Features codeFeatures(Function& kernel) {
  using I = Instruction;
  std::map<std::string, double> counts{{"data_size", 0}, {"loops", 0}};
  std::vector<Function*> functions{&kernel};
  for (std::size_t next = 0; next < functions.size(); ++next) {
    Function& function = *functions[next];
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    counts["functions"] += 1;
    counts["loops"] += static_cast<double>(loops.getLoopsInPreorder().size());
    for (BasicBlock& block : function) {
      counts["blocks"] += 1;
      for (Instruction& i : block) {
        if (isBookkeeping(i)) continue;
        for (const auto& [name, applies] : std::initializer_list<std::pair<const char*, bool>>{
                 {"instructions", true},
                 {"returns", isa<ReturnInst>(i)},
                 {"control_instructions", isa<BranchInst, SwitchInst>(i)},
                 {"loads", isa<LoadInst>(i)},
                 {"stores", isa<StoreInst>(i)},
                 {"multiplications", isOneOf(i, {I::Mul, I::FMul})},
                 {"divisions", isOneOf(i, {I::SDiv, I::UDiv, I::FDiv, I::SRem, I::URem, I::FRem})},
                 {"conditions", isa<CmpInst>(i)},
                 {"additions", isOneOf(i, {I::Add, I::FAdd})},
                 {"subtractions", isOneOf(i, {I::Sub, I::FSub})},
                 {"calls", isa<CallInst>(i)},
                 {"integer_operations", isa<BinaryOperator>(i) && i.getType()->isIntOrIntVectorTy()},
                 {"float_operations", isFloatOperation(i)},
                 {"loop_operations", loops.getLoopFor(&block) != nullptr}})
          counts[name] += applies ? 1 : 0;
        Function* callee = isa<CallInst>(i) ? cast<CallInst>(i).getCalledFunction() : nullptr;
        if (callee != nullptr && !callee->isDeclaration() && !is_contained(functions, callee))
          functions.push_back(callee);
      }
    }
  }
  Features features;
  for (const auto& [name, count] : counts) features[name].number = count;
  return features;
}

KernelFile describe(Module& module) {
  runPasses(module, "function(sroa)");
  KernelFile kernels;
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    function.removeFnAttr(Attribute::NoInline);
    function.addFnAttr(Attribute::AlwaysInline);
    if (function.getCallingConv() == CallingConv::SPIR_KERNEL)
      kernels.push_back({function.getName().str(), codeFeatures(function)});
  }
  runPasses(module, "always-inline,function(sroa,instsimplify)");
  for (KernelDescription& kernel : kernels) {
    Function& function = *module.getFunction(kernel.name);
    for (const Argument& argument : function.args()) kernel.arguments.push_back(argument.getName().str());
    WorkFormulas work = workFormulasOf(function);
    kernel.formulas = std::move(work.counts);
    kernel.dimensions = work.dimensions;
  }
  return kernels;
}

}  // namespace
}  // namespace evenkeel

int main() {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module = llvm::parseIRFile("-", problem, context);
  if (!module) {
    problem.print("evenkeel-features", llvm::errs());
    return 1;
  }
  llvm::outs() << evenkeel::formatKernelFile(evenkeel::describe(*module));
  return 0;
}
