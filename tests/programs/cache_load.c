/* cache_load PORT: four clients of a memcached on this machine. Each reconnects now and then. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct sockaddr_in server = { AF_INET };

static void *client(void *unused)
{
	static const char request[] = "set k 0 0 1\r\nx\r\n";

	for (int connections = 0; connections < 10;) {
		int descriptor = socket(AF_INET, SOCK_STREAM, 0);
		char answer[64];

		if (connect(descriptor, (struct sockaddr *)&server, sizeof(server)) == 0) {
			connections++;
			for (int i = 0; i < 50; i++)
				if (write(descriptor, request, strlen(request)) < 0 ||
				    read(descriptor, answer, sizeof(answer)) <= 0)
					exit(1);
		}
		close(descriptor);
		usleep(1000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t clients[4];

	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	server.sin_port = htons((uint16_t)atoi(argv[1]));
	for (int i = 0; i < 4; i++)
		pthread_create(&clients[i], NULL, client, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(clients[i], NULL);
	return 0;
}
