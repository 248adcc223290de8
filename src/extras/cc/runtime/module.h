#pragma once
// Follows wasm2c's output in one translation unit, so that the checks are inlined and the compiler
// knows that no store reaches `fuel`.

enum { FullTank = 100000 };
static int64_t fuel = FullTank;
static Z_program_instance_t instance;

#define INLINED __attribute__((always_inline)) inline
INLINED void Z_evenkeelZ_spend(struct Z_evenkeel_instance_t* self, u32 instructions) { fuel -= instructions; }
INLINED u32 Z_evenkeelZ_spent(struct Z_evenkeel_instance_t* self) { return UNLIKELY(fuel < 0); }
INLINED u32 Z_evenkeelZ_due(struct Z_evenkeel_instance_t* self) {
  return UNLIKELY(fuel < 0 || controlPage->stopWanted);
}

__attribute__((cold, noinline)) void Z_evenkeelZ_yield(struct Z_evenkeel_instance_t* self) {
  const int64_t used = FullTank - fuel;
  fuel = FullTank;
  yieldAfter(used);
}

void moduleInstantiate(void) {
  Z_program_init_module();
  Z_program_instantiate(&instance, NULL, NULL);
}

void moduleRun(void) { Z_programZ__start(&instance); }

void moduleUnwind(bool begins) {
  begins ? Z_programZ_asyncify_start_unwind(&instance, UNWIND_BUFFER)
         : Z_programZ_asyncify_stop_unwind(&instance);
}

void moduleRewind(bool begins) {
  begins ? Z_programZ_asyncify_start_rewind(&instance, UNWIND_BUFFER)
         : Z_programZ_asyncify_stop_rewind(&instance);
}

#define SAVE(global) *values++ = (global);
#define RESTORE(global) (global) = *values++;
void moduleSaveGlobals(uint32_t* values) { EACH_GLOBAL(SAVE) }
void moduleRestoreGlobals(const uint32_t* values) { EACH_GLOBAL(RESTORE) }
