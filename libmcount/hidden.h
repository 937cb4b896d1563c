/* Included before everything in the runtime: no symbol goes through the GOT unless it says so. */
#ifndef __ASSEMBLER__
#pragma GCC visibility push(hidden)
#endif
