/*
 * The functions that a CPU's folder of arch/ defines for the recorder, in the order in which
 * CONTRIBUTING.md has a port grow. The folder's own headers add constants and a few inline
 * functions. Addresses are offsets in the module.
 */
#pragma once

#include "code/changes.h"
#include "code/convention.h"

/* ---- Decoding and scanning ---- */

/* False if there is no whole, valid instruction at the address. */
bool decode(const struct code *code, uint32_t address, struct instruction *instruction);

/*
 * Steps through the references of these kinds, without decoding from a function's start. So one may
 * be a chance find, in data or inside another instruction. `reference->at` starts as code->start
 * - 1.
 */
bool next_reference(const struct code *code, unsigned kinds, struct reference *reference);

/* False if the instruction loads none. It may complete what earlier ones in `code` have begun. */
bool loads_address(const struct code *code, const struct instruction *instruction,
                   struct address_load *load);

/* If a PLT entry is at `address`, the slot that it jumps through. Otherwise 0. */
uint32_t linkage_entry_slot(const struct code *code, uint32_t address);

/* Sets `slot` and `slot_offset` for -finstrument-functions, from the CFA's rule at the hook. */
void find_return_slot_by_frame(uint32_t dwarf_register, uint32_t offset,
                               struct plan_function *function);

/* Steps through the places where the number of a system call that the runtime watches is set. */
bool next_spawn_number(const struct code *code, uint32_t *at);

/* Steps through the system calls, without decoding. So one may be a chance find. */
bool next_system_call(const struct code *code, uint32_t *at);

/* The number that the code shortly before a system call seems to give it, or -1. */
long system_call_number(const struct code *code, uint32_t at);

/* Whether the code seems to put this small number into any register. */
bool loads_number(const struct code *code, uint32_t number);

/* Whether a function is like glibc's __syscall_cancel_arch: it tests *arg1, then makes the call. */
bool is_cancellable_syscall(const struct code *code, uint32_t start, uint32_t end);

/* ---- Writing patches and trampolines ---- */

/* Each patch_ function replaces code in the module. */
void patch_jump_to_trampoline(struct edit *edit, uint32_t at, uint32_t area_offset);
void patch_branch_to_trampoline(struct edit *edit, const struct instruction *branch,
                                uint32_t area_offset);

/* A reference to a GOT slot leads to its thunk instead. */
void patch_rerouted(struct edit *edit, const struct code *code, const struct reference *reference,
                    uint32_t thunk);

/* The function that starts at `at` returns at once. */
void patch_return(struct edit *edit, const struct code *code, uint32_t at);

/* The function or PLT entry at `at` becomes the runtime's mcount or __fentry__. */
void patch_compiled_hook(struct edit *edit, const struct code *code, uint32_t at, enum hook hook);

/*
 * Routes the first system call from `start` on, and before `end`, through the hooks. Returns the
 * end of that instruction, or 0 if there is none that can be. The code before it must then stay.
 */
uint32_t patch_system_call(struct edit *edit, const struct code *code, uint32_t start,
                           uint32_t end);

/* Turns the call that starts at these bytes into a no-op, and returns its size. */
unsigned silence_call(uint8_t *bytes);

/* Aligns the trampoline area, to which each put_ function appends. Returns where the next code will
 * be. */
uint32_t begin_trampoline(struct edit *edit);

/* From here on, the caller has noted the origin of the first instruction that is put. */
void put_hook_call(struct edit *edit, const struct hook_call *call,
                   const struct instruction *instruction);

/* Calls the hook for an entry, and then goes where the reference would. Returns its start. */
uint32_t put_library_thunk(struct edit *edit, const struct code *code,
                           const struct reference *reference, uint32_t site, uint32_t id);

/* Goes to the hook whose address the site holds, and not where the reference would. */
uint32_t put_hook_thunk(struct edit *edit, const struct code *code,
                        const struct reference *reference, uint32_t site);

/* For any instruction but a direct jump or branch. A call returns to its old place. */
void put_moved(struct edit *edit, const struct instruction *instruction);

/* Makes the jump that follows a call, which returns to the place after this one. */
void put_call_setup(struct edit *edit, const struct instruction *call);
void put_rerouted(struct edit *edit, const struct instruction *instruction, uint32_t thunk);

/* Each function here ends with a jump that is yet to be aimed, and returns its position. */
uint32_t put_jump(struct edit *edit);
uint32_t put_branch(struct edit *edit, const struct instruction *branch);
uint32_t put_unless_taken(struct edit *edit, const struct instruction *branch);

void aim_at_module(struct edit *edit, uint32_t position, uint32_t target);
void aim_at_trampoline(struct edit *edit, uint32_t position, uint32_t area_offset);

/* ---- The calling convention ---- */

struct passing scalar_passing(uint64_t size, enum scalar_kind kind);

/* The class of a byte that two fields share. */
uint8_t merged_class(uint8_t left, uint8_t right);

/* Whether a struct goes where integers of its size would. */
bool is_passed_as_integers(const struct passing *passing);

/* Whether the caller passes the address of a copy instead. */
bool is_passed_by_address(const struct passing *passing);

/* Returns how many places it has filled. An argument on the stack has one: its first word. */
unsigned place_argument(struct argument_cursor *cursor, const struct passing *passing,
                        struct place *places);

/* Returns 0 if the result is in memory. */
unsigned place_result(const struct passing *passing, struct place *places);

/* For a function known only by its options: the nth integer or floating-point argument, from 0. */
struct place nth_argument(bool is_float, unsigned number);

/* False unless the register is one that carries arguments. */
bool place_of_register(const char *name, struct place *place);
bool place_of_dwarf_register(unsigned number, struct place *place);

/* The words of a value of `size` bytes that lies in these registers. Returns how many there are. */
unsigned place_in_named_registers(const char *const *names, unsigned count, size_t size,
                                  struct place *places);

/* What a caller does with an integer result. `at` is the address after the call. */
enum result_use result_use_at(const struct code *code, uint32_t at);

/* ---- SDT probes ---- */

enum {
	MAX_OPERAND = 255
};

/*
 * Parses the place of a probe's argument, as the assembler was given it. Leaves the size to the
 * caller; and the address of `symbol` to be added, unless that comes back empty. False if the text
 * is not understood.
 */
bool parse_operand(const char *text, struct plan_operand *operand, char symbol[MAX_OPERAND + 1]);

/* ---- Optional: defaults.c stands in for those that a CPU has no use for ---- */

/* Whether put_hook_call() and put_library_thunk() heed SITE_MAY_BE_ORDERED. */
bool can_order_calls(void);

/*
 * As put_library_thunk(), for direct calls whose return sites are sure to end them. It need not
 * look at its caller. patch_rerouted() then takes a REFERENCE_CALL too. Returns 0 if the CPU has
 * none.
 */
uint32_t put_direct_thunk(struct edit *edit, uint32_t slot, uint32_t site, uint32_t id);

/* Completes the ordered sites, once all sites have been added. */
void finish_ordered_sites(struct edit *edit, uint32_t function_count);

/* Whether the CPU has the next eight, for protocol/counting.h. */
bool can_count_calls(void);

/*
 * Counts a call of the function with this id, or else goes to `refused` in the trampoline area.
 * `origin` is as for note_origin(). It may change the flags. Returns where it is entered.
 */
uint32_t put_counter(struct edit *edit, uint32_t id, uint32_t origin, uint32_t refused);

/* The same, and then it goes where the reference would. */
uint32_t put_counting_thunk(struct edit *edit, const struct code *code,
                            const struct reference *reference, uint32_t id, uint32_t refused);

/* Counts an edge. Its first instruction is long enough for make_bypass() to replace it. */
struct counter_exit put_edge_counter(struct edit *edit, const struct counter_code *counter);

/* Has the hook of this site do the same. It passes the number as a tail jump passes its target. */
void put_counting_call(struct edit *edit, const struct counter_code *counter, uint32_t pushed,
                       uint32_t site);

/* For each of the edit's `counter_permits`. */
void aim_at_permit(struct edit *edit, uint32_t position, int32_t permit);

/* A no-op that make_bypass() can overwrite. */
void put_bypass_room(struct edit *edit);
void make_bypass(const struct plan_bypass *bypass, uint8_t *bytes);

/* Has a patch that has a fixup lead to another place in the trampoline area. */
void aim_patch(struct plan_patch *patch, uint32_t area_offset);

/* A counter may use a register that is overwritten before it is read. By default there is none. */
struct register_flow register_flow_of(const struct instruction *instruction);

enum exclusive_use exclusive_use_of(const struct instruction *instruction);

/* Whether a short jump that ends at `from` can lead to `to`. */
bool is_within_short_reach(uint32_t from, uint32_t to);

/* The short jump or branch at `at` leads to an island. */
void patch_short_jump(struct edit *edit, uint32_t at, uint32_t target);
void patch_short_branch(struct edit *edit, const struct instruction *branch, uint32_t target);

/* The target of a branch at `at` that next_reference() does not find, or 0. Often a chance find. */
uint32_t short_branch_target(const struct code *code, uint32_t at);

/* Whether the address is just past a prefix, which old code jumps over. */
bool is_past_prefix(const struct code *code, uint32_t address);

/* Whether the call that returns to this address is one of -fsplit-stack's __morestack(). */
bool asks_for_stack(const struct code *code, uint32_t return_address);

/* Sets `slot` and `slot_offset`, from the function's code up to its call of mcount. */
void find_return_slot_rule(const struct code *prologue, enum hook hook,
                           struct plan_function *function);

/* Whether the register that a REFERENCE_SLOT_LOAD fills is only called, and never looked at. */
bool is_loaded_only_to_call(const struct code *segment, uint32_t function_start,
                            uint32_t function_end, uint32_t load);

/* The name of a library that was needed to follow registers and could not be loaded, or NULL. */
const char *missing_disassembler(void);

/* Whether some versions of LLVM put an __int128 that comes next, or what follows it, elsewhere. */
bool may_llvm_misplace_wide_integer(const struct argument_cursor *cursor);

/*
 * Under ms_abi each argument has a word of the stack, but the first few arrive in registers.
 * False if the argument of that word has none.
 */
bool place_of_microsoft_word(unsigned word, bool is_float, struct place *place);
