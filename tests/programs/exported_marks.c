/* Zones, marks and counters for the tests of the timelines. The argument is the number of rounds.
 */
#include <stdlib.h>
#include <unistd.h>

#include "../../include/tracery.h"

void step(int round)
{
	tracery_counter("left", 2 - round);
}

int main(int argc, char **argv)
{
	tracery_begin("a;b \"zone\" 1");
	for (int round = 0; argc > 1 && round < atoi(argv[1]); round++)
		step(round);
	usleep(1000);
	tracery_end();
	tracery_mark("done");
}
