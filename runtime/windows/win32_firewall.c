/* Persistent filters of the Windows Filtering Platform, each tied to one account. */
#include "runtime/windows/win32.h"

#include <fwpmu.h>
#include <string.h>

/* mingw-w64 has the functions, but none of these values. */
enum { FLAG_PERSISTENT = 0x1, FLAG_DISABLED = 0x20, PROTOCOL_TCP = 6 };
#define NO_SUCH_FILTER 0x80320003U
#define NO_SUCH_PROVIDER 0x80320005U
#define NO_SUCH_SUBLAYER 0x80320007U

/* clang-format off */
static const GUID layers[][2] = {
	[LAYER_CONNECT] = {
		{ 0xc38d57d1, 0x05a7, 0x4c33, { 0x90, 0x4f, 0x7f, 0xbc, 0xee, 0xe6, 0x0e, 0x82 } },
		{ 0x4a72393b, 0x319f, 0x44bc, { 0x84, 0xc3, 0xba, 0x54, 0xdc, 0xb3, 0xb6, 0xb4 } } },
	[LAYER_LISTEN] = {
		{ 0x88bb5dad, 0x76d7, 0x4227, { 0x9c, 0x71, 0xdf, 0x0a, 0x3e, 0xd7, 0xbe, 0x7e } },
		{ 0x7ac9de24, 0x17dd, 0x4814, { 0xb4, 0xbd, 0xa9, 0xfb, 0xc9, 0x5a, 0x32, 0x1b } } },
	[LAYER_ACCEPT] = {
		{ 0xe1cd9fe7, 0xf4b5, 0x4273, { 0x96, 0xc0, 0x59, 0x2e, 0x48, 0x7b, 0x86, 0x50 } },
		{ 0xa3b42c97, 0x9f04, 0x4672, { 0xb8, 0x7e, 0xce, 0xe9, 0xc4, 0x83, 0x25, 0x7f } } },
};
static const GUID user_field =
	{ 0xaf043a0a, 0xb34d, 0x4f86, { 0x97, 0x9c, 0xc9, 0x03, 0x71, 0xaf, 0x6e, 0x66 } };
static const GUID protocol_field =
	{ 0x3971ef2b, 0x623e, 0x4f9a, { 0x8c, 0xb1, 0x6e, 0x79, 0xb8, 0x06, 0xb9, 0xa7 } };
static const GUID address_field =
	{ 0xb235ae9a, 0x1d64, 0x49b8, { 0xa4, 0x4c, 0x5f, 0xf3, 0xd9, 0x09, 0x50, 0x45 } };
static const GUID port_field =
	{ 0xc35a604d, 0xd22b, 0x4e1a, { 0x91, 0xb4, 0x68, 0xf6, 0x74, 0xee, 0x67, 0x4b } };
/* clang-format on */

typedef os_error step_fn(HANDLE engine, const struct net_rules *rules);

static GUID guid_of(const unsigned char key[NET_KEY_SIZE])
{
	GUID guid;
	memcpy(&guid, key, sizeof(guid));
	return guid;
}

static os_error add_filter(HANDLE engine, const struct net_rules *rules,
			   const struct net_filter *filter, PSECURITY_DESCRIPTOR readable)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_LOCAL PSECURITY_DESCRIPTOR account = NULL;
	ULONG size = 0;
	os_error error = win32_descriptor(
		arena_printf(&arena, "O:SYG:SYD:(A;;0x1;;;%s)", filter->account_sid), &account,
		&size);
	FWP_BYTE_BLOB user = { size, account };
	FWP_BYTE_ARRAY16 address = { .byteArray16[15] = 1 };
	FWP_CONDITION_VALUE0 loopback4 = { .type = FWP_UINT32, .uint32 = 0x7f000001 };
	FWP_CONDITION_VALUE0 loopback6 = { .type = FWP_BYTE_ARRAY16_TYPE, .byteArray16 = &address };
	FWP_RANGE0 ports = { { .type = FWP_UINT16, .uint16 = rules->port_low },
			     { .type = FWP_UINT16, .uint16 = rules->port_high } };
	FWPM_FILTER_CONDITION0 conditions[] = {
		{ user_field,
		  FWP_MATCH_EQUAL,
		  { .type = FWP_SECURITY_DESCRIPTOR_TYPE, .sd = &user } },
		{ protocol_field, FWP_MATCH_EQUAL, { .type = FWP_UINT8, .uint8 = PROTOCOL_TCP } },
		{ address_field, FWP_MATCH_EQUAL, filter->v6 ? loopback6 : loopback4 },
		{ port_field, FWP_MATCH_RANGE, { .type = FWP_RANGE_TYPE, .rangeValue = &ports } },
	};
	GUID provider = guid_of(rules->provider);
	FWPM_FILTER0 made = {
		.filterKey = guid_of(filter->key),
		.displayData.name = L"landstrip",
		.flags = FLAG_PERSISTENT,
		.providerKey = &provider,
		.layerKey = layers[filter->layer][filter->v6],
		.subLayerKey = guid_of(rules->sublayer),
		.weight = { .type = FWP_UINT8, .uint8 = filter->permit ? 15 : 0 },
		.numFilterConditions = filter->permit ? COUNT_OF(conditions) : 1,
		.filterCondition = conditions,
		.action.type = filter->permit ? FWP_ACTION_PERMIT : FWP_ACTION_BLOCK,
	};
	return error == OS_OK ? FwpmFilterAdd0(engine, &made, readable, NULL) : error;
}

static os_error add_all(HANDLE engine, const struct net_rules *rules)
{
	FWPM_PROVIDER0 provider = { .providerKey = guid_of(rules->provider),
				    .displayData.name = L"landstrip",
				    .flags = FLAG_PERSISTENT };
	FWPM_SUBLAYER0 sublayer = { .subLayerKey = guid_of(rules->sublayer),
				    .displayData.name = L"landstrip",
				    .flags = FLAG_PERSISTENT,
				    .providerKey = &provider.providerKey,
				    .weight = UINT16_MAX };
	/* Every launch checks that the filters are there, and launches are not elevated. */
	AUTO_LOCAL PSECURITY_DESCRIPTOR readable = NULL;
	os_error error =
		win32_descriptor("D:(A;;GA;;;SY)(A;;GA;;;BA)(A;;GR;;;AU)", &readable, NULL);
	if (error == OS_OK)
		error = FwpmProviderAdd0(engine, &provider, NULL);
	if (error == OS_OK)
		error = FwpmSubLayerAdd0(engine, &sublayer, NULL);
	for (size_t i = 0; error == OS_OK && i < rules->filter_count; i++)
		error = add_filter(engine, rules, &rules->filters[i], readable);
	return error;
}

static os_error find_all(HANDLE engine, const struct net_rules *rules)
{
	for (size_t i = 0; i < rules->filter_count; i++) {
		GUID key = guid_of(rules->filters[i].key);
		FWPM_FILTER0 *filter;
		os_error error = FwpmFilterGetByKey0(engine, &key, &filter);
		if (error != OS_OK)
			return error;
		bool disabled = filter->flags & FLAG_DISABLED;
		FwpmFreeMemory0((void **)&filter);
		if (disabled)
			return OS_MISSING;
	}
	return OS_OK;
}

static os_error unless(os_error absent, os_error error)
{
	return error == absent ? OS_OK : error;
}

static os_error remove_all(HANDLE engine, const struct net_rules *rules)
{
	GUID provider = guid_of(rules->provider);
	GUID sublayer = guid_of(rules->sublayer);
	os_error error = OS_OK;
	for (size_t i = 0; error == OS_OK && i < rules->filter_count; i++) {
		GUID key = guid_of(rules->filters[i].key);
		error = unless(NO_SUCH_FILTER, FwpmFilterDeleteByKey0(engine, &key));
	}
	if (error == OS_OK)
		error = unless(NO_SUCH_SUBLAYER, FwpmSubLayerDeleteByKey0(engine, &sublayer));
	if (error == OS_OK)
		error = unless(NO_SUCH_PROVIDER, FwpmProviderDeleteByKey0(engine, &provider));
	return error;
}

/* Closing the engine abandons a transaction that was not committed. */
static os_error with_engine(step_fn *step, const struct net_rules *rules, bool changes)
{
	HANDLE engine;
	os_error error = FwpmEngineOpen0(NULL, RPC_C_AUTHN_DEFAULT, NULL, NULL, &engine);
	if (error != OS_OK)
		return error;
	if (changes)
		error = FwpmTransactionBegin0(engine, 0);
	if (error == OS_OK)
		error = step(engine, rules);
	if (error == OS_OK && changes)
		error = FwpmTransactionCommit0(engine);
	FwpmEngineClose0(engine);
	return error;
}

os_error os_add_filters(const struct net_rules *rules)
{
	return with_engine(add_all, rules, true);
}

os_error os_find_filters(const struct net_rules *rules)
{
	return with_engine(find_all, rules, false);
}

os_error os_remove_filters(const struct net_rules *rules)
{
	return with_engine(remove_all, rules, true);
}
