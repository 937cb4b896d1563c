/* An interpreter for seccomp filters. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_machine {
	uint32_t a, x, memory[BPF_MEMWORDS];
};

static inline uint32_t bpf_compute(unsigned operation, uint32_t left, uint32_t right)
{
	switch (operation) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return right ? left / right : 0;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << (right & 31);
	case BPF_RSH:
		return left >> (right & 31);
	default:
		return -left;
	}
}

static inline uint32_t bpf_distance(const struct sock_filter *jump, uint32_t left, uint32_t right)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return left == right ? jump->jt : jump->jf;
	case BPF_JGT:
		return left > right ? jump->jt : jump->jf;
	case BPF_JGE:
		return left >= right ? jump->jt : jump->jf;
	case BPF_JSET:
		return left & right ? jump->jt : jump->jf;
	default:
		return jump->k;
	}
}

static inline uint32_t bpf_load(const struct bpf_machine *machine, const struct sock_filter *step,
                                const struct seccomp_data *call)
{
	uint32_t word = step->k;

	if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof(*call) - sizeof(word))
		__builtin_memcpy(&word, (const char *)call + step->k, sizeof(word));
	if (BPF_MODE(step->code) == BPF_MEM)
		return machine->memory[step->k % BPF_MEMWORDS];
	return BPF_MODE(step->code) == BPF_LEN ? sizeof(*call) : word;
}

/* Runs a classic BPF program as the kernel would. A malformed program counts as one that kills. */
static inline uint32_t run_seccomp_filter(const struct sock_filter *program, size_t length,
                                          const struct seccomp_data *call)
{
	struct bpf_machine machine = { 0 };

	for (size_t at = 0; at < length; at++) {
		const struct sock_filter *step = &program[at];
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? machine.x : step->k;
		unsigned class = BPF_CLASS(step->code);

		if (class == BPF_RET)
			return BPF_RVAL(step->code) == BPF_A ? machine.a : step->k;
		if (class == BPF_LD || class == BPF_LDX)
			*(class == BPF_LD ? &machine.a : &machine.x) =
				bpf_load(&machine, step, call);
		else if (class == BPF_ST || class == BPF_STX)
			machine.memory[step->k % BPF_MEMWORDS] =
				class == BPF_ST ? machine.a : machine.x;
		else if (class == BPF_ALU)
			machine.a = bpf_compute(BPF_OP(step->code), machine.a, operand);
		else if (class == BPF_JMP)
			at += bpf_distance(step, machine.a, operand);
		else if (BPF_MISCOP(step->code) == BPF_TAX)
			machine.x = machine.a;
		else
			machine.a = machine.x;
	}
	return SECCOMP_RET_KILL_PROCESS;
}

static inline bool is_fatal_verdict(uint32_t verdict)
{
	uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;

	return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
	       action == SECCOMP_RET_TRAP;
}
