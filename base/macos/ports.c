/* Reads the kernel's tables of sockets, as netstat does. */
#include "base/macos/ports.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/macos/libsystem.h"

enum { KIND_ADDRESSES = 0x10, ROOM_TO_GROW = 65536 };

/* The start of XNU's struct xinpcb_n. Each record, and the table's header, starts with its length. */
struct table_record {
	uint32_t length, kind;
	uint64_t identity;
	uint16_t remote_port, local_port;
};

static void add_table(struct arena *arena, const char *name, bool *busy)
{
	size_t size = 0;
	if (sysctlbyname(name, NULL, &size, NULL, 0) < 0)
		return;
	size += ROOM_TO_GROW;
	unsigned char *table = arena_alloc(arena, size, 1);
	if (sysctlbyname(name, table, &size, NULL, 0) < 0)
		return;
	struct table_record record;
	for (size_t at = 0; at + sizeof(record) <= size; at += (record.length + 7UL) & ~7UL) {
		memcpy(&record, table + at, sizeof(record));
		if (!record.length)
			return;
		if (at && record.kind == KIND_ADDRESSES && !record.remote_port)
			busy[ntohs(record.local_port)] = true;
	}
}

/* From macOS 27 the tables may hold only the caller's sockets, so the processes are asked too. */
struct busy_ports *busy_ports_find(struct arena *arena)
{
	struct busy_ports *busy = arena_new(arena, struct busy_ports);
	add_table(arena, "net.inet.tcp.pcblist_n", busy->tcp);
	add_table(arena, "net.inet.udp.pcblist_n", busy->udp);
	return busy_ports_add_own(arena, busy) ? busy : NULL;
}
