/* So many zones, each with a probe inside. */
#include <stdlib.h>
#include <sys/sdt.h>

#include "tracery.h"

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left--) {
		TRACERY_ZONE("round");
		STAP_PROBE1(bench, round, left);
	}
	return 0;
}
