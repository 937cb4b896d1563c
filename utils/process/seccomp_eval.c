#include "process/seccomp_eval.h"

struct machine {
	uint32_t a, x, memory[BPF_MEMWORDS];
};

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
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

static uint32_t distance_of(const struct sock_filter *jump, uint32_t left, uint32_t right)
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

static uint32_t load(const struct machine *machine, const struct sock_filter *step,
                     const struct seccomp_data *call)
{
	uint32_t word = step->k;

	if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof(*call) - sizeof(word))
		memcpy(&word, (const char *)call + step->k, sizeof(word));
	if (BPF_MODE(step->code) == BPF_MEM)
		return machine->memory[step->k % BPF_MEMWORDS];
	return BPF_MODE(step->code) == BPF_LEN ? sizeof(*call) : word;
}

uint32_t run_seccomp_filter(const struct sock_filter *program, size_t length,
                            const struct seccomp_data *call)
{
	struct machine machine = { 0 };

	for (size_t at = 0; at < length; at++) {
		const struct sock_filter *step = &program[at];
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? machine.x : step->k;
		unsigned class = BPF_CLASS(step->code);

		if (class == BPF_RET)
			return BPF_RVAL(step->code) == BPF_A ? machine.a : step->k;
		if (class == BPF_LD || class == BPF_LDX)
			*(class == BPF_LD ? &machine.a : &machine.x) = load(&machine, step, call);
		else if (class == BPF_ST || class == BPF_STX)
			machine.memory[step->k % BPF_MEMWORDS] =
				class == BPF_ST ? machine.a : machine.x;
		else if (class == BPF_ALU)
			machine.a = compute(BPF_OP(step->code), machine.a, operand);
		else if (class == BPF_JMP)
			at += distance_of(step, machine.a, operand);
		else if (BPF_MISCOP(step->code) == BPF_TAX)
			machine.x = machine.a;
		else
			machine.a = machine.x;
	}
	return SECCOMP_RET_KILL_PROCESS;
}
