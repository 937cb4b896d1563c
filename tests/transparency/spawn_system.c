// posix_spawn starts this program again; system and popen start shells that are not instrumented.
// calls: spawn=3 spawned=3 shell=1 leaf=80
#include "case.h"
#include <spawn.h>
#include <sys/wait.h>

TRACED int spawned(void)
{
	return churn(20) % 100;
}

TRACED void spawn(char *path)
{
	pid_t child;
	int status;
	CHECK(posix_spawn(&child, path, NULL, NULL, (char *[]){ path, "again", NULL }, environ) ==
	      0);
	CHECK(waitpid(child, &status, 0) == child);
	printf("spawn: %#x\n", status);
}

TRACED void shell(void)
{
	char line[256];
	printf("system: %#x\n", system("exit 5"));
	FILE *output = popen("(echo piped | cat) 2>&1", "r");
	while (fgets(line, sizeof line, output))
		printf("popen: %s", line);
	printf("pclose: %#x\n", pclose(output));
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return spawned();
	for (int i = 0; i < 3; i++)
		spawn(argv[0]);
	shell();
	printf("%u\n", churn(20));
}
