// The program empties its environment and executes itself. The new image must see just what it was
// given, and the calls of the old image must be in the trace.
// calls: restart=1 leaf=700
#include "case.h"

TRACED void restart(char *path)
{
	printf("%u\n", churn(700));
	fflush(stdout);
	clearenv();
	setenv("ONLY", "this", 1);
	execv(path, (char *[]){ path, "again", NULL });
	puts("exec failed");
}

int main(int argc, char **argv)
{
	if (argc == 1)
		restart(argv[0]);
	for (char **entry = environ; *entry; entry++)
		puts(*entry);
}
