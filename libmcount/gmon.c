/* A -pg program calls these to start gprof's timer and to write gmon.out. Traced, it does neither.
 */
#include "hooks.h"

static void do_nothing(void)
{
}

EXPORTED void __monstartup(void) __attribute__((alias("do_nothing")));
EXPORTED void monstartup(void) __attribute__((alias("do_nothing")));
EXPORTED void moncontrol(void) __attribute__((alias("do_nothing")));
EXPORTED void _mcleanup(void) __attribute__((alias("do_nothing")));
