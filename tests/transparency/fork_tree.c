// Children return through frames that their parent entered. Calls made before a fork count once.
// calls: work=8 leaf=1100
#include "case.h"
#include <sys/wait.h>

TRACED int split(int depth)
{
	int in_child = depth == 0 ? fork() == 0 : split(depth - 1);
	BARRIER();
	return in_child;
}

TRACED void work(int id)
{
	printf("process %d: %u\n", id, churn(100));
	fflush(stdout);
}

int main(void)
{
	int id = 0;
	churn(300);
	for (int bit = 1; bit < 8; bit *= 2) {
		int status;
		if (split(3))
			id |= bit;
		else
			CHECK(wait(&status) > 0 && status == 0);
	}
	work(id);
}
