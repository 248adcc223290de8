#pragma once
// Read before each file that `evenkeel cc` compiles: what gaps.c adds and wasi-libc does not declare.

#ifdef __cplusplus
extern "C" {
#endif
int mkstemp(char* pattern);
char* realpath(const char* __restrict path, char* __restrict resolved);
int dup(int descriptor);
int dup2(int from, int to);
int chmod(const char* path, unsigned mode);
#ifdef __cplusplus
}
#endif
