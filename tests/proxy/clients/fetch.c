/* fetch HOST PORT: looks the name up with libc, and prints what the server says to a request. */
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const char request[] = "GET /f HTTP/1.0\r\n\r\n";
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	char reply[4096];
	int error = argc == 3 ? getaddrinfo(argv[1], argv[2], &hints, &found) : EAI_NONAME;
	if (error)
		return printf("%s\n", gai_strerror(error)) > 0;
	int fd = socket(found->ai_family, SOCK_STREAM, 0);
	if (connect(fd, found->ai_addr, found->ai_addrlen) < 0 ||
	    write(fd, request, strlen(request)) < 0) {
		perror("connect");
		return 1;
	}
	for (ssize_t count; (count = read(fd, reply, sizeof(reply))) > 0;)
		fwrite(reply, 1, (size_t)count, stdout);
	return 0;
}
