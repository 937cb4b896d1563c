/* What a trampoline puts on the stack for a hook: %rax, one more word, and room for the red zone.
 */
#pragma once

#define HOOK_FRAME 144
