#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

int stock = 2;

void sell(const char *item, int count)
{
	DTRACE_PROBE2(store, sale, item, count);
	stock -= count;
}

void restock(void)
{
	memset(malloc(1 << 20), 1, 1 << 20);
	usleep(2000);
	stock += 3;
}

int main(void)
{
	sell("tea", 2);
	restock();
	return 0;
}
