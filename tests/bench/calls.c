/* Prints the nanoseconds that one mediated call takes, with the launch left out. */
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum { CALLS = 20000 };

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 2 || chmod(argv[1], 0644) < 0)
		return 1;
	double start = now();
	for (int i = 0; i < CALLS; i++)
		if (chmod(argv[1], 0644) < 0)
			return 1;
	printf("%.0f\n", (now() - start) / CALLS);
	return 0;
}
