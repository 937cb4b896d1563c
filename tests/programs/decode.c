/*
 * Decodes each line of "address byte...", in hexadecimal, with the tracer's decoder. Prints the
 * size, the flow and any address that is relative to the instruction; or "none". With an argument,
 * it prints only whether the instruction reads the flags.
 */
#include <stdio.h>

#include "instruction.h"

static const char *const flows[] = {
	[FLOW_NEXT] = "next",          [FLOW_NOTHING] = "next",       [FLOW_SYSCALL] = "next",
	[FLOW_CALL] = "call",          [FLOW_JUMP] = "jump",          [FLOW_BRANCH] = "branch",
	[FLOW_INDIRECT_CALL] = "call", [FLOW_INDIRECT_JUMP] = "jump", [FLOW_RETURN] = "return",
	[FLOW_TRAP] = "next",
};

int main(int argc, char **argv)
{
	char line[256], *rest, *end;

	while (fgets(line, sizeof(line), stdin)) {
		uint8_t bytes[sizeof(line)] = { 0 };
		uint32_t address = (uint32_t)strtoul(line, &rest, 16);
		struct instruction found;

		for (uint8_t *next = bytes; *next = (uint8_t)strtoul(rest, &end, 16), end != rest;
		     next++)
			rest = end;
		if (!decode(&(struct code){ bytes, address, address + sizeof(bytes) }, address,
		            &found))
			puts("none");
		else if (argc > 1)
			puts(found.flags_use == FLAGS_READ ? "reads" : "ignores");
		else if (found.relative_at)
			printf("%d %s %x\n", found.size, flows[found.flow], found.target);
		else
			printf("%d %s\n", found.size, flows[found.flow]);
	}
}
