/* The socket API under one spelling. */
#ifndef LANDSTRIP_PROXY_SOCKETS_H
#define LANDSTRIP_PROXY_SOCKETS_H

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
typedef SOCKET socket_fd;
#define NO_SOCKET INVALID_SOCKET
#define SHUT_WR SD_SEND
#define poll WSAPoll
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
typedef int socket_fd;
#define NO_SOCKET (-1)
#endif

#endif
