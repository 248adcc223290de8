#include "cli/program.h"

int main(int argc, char** argv) { return evenkeel::runProgram({argv + 1, argv + argc}); }
