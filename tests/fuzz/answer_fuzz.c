/* A line from a query host. Whenever it allows a call, cJSON has to read it the same way. */
#include <cJSON.h>
#include <string.h>

#include "grammar/answer.h"
#include "tests/fuzz/fuzz.h"

enum { LONGEST_CJSON_NUMBER = 63 };

/* cJSON decodes \u, takes a byte order mark only at the start, and cuts long numbers short. */
static bool means_the_same_to_cjson(const char *line)
{
	for (const char *at = line; *at; at++)
		if (strspn(at, "0123456789+-.eE") > LONGEST_CJSON_NUMBER)
			return false;
	return !strstr(line, "\\u") && !strstr(line, "\xef\xbb\xbf");
}

static void check_allow(const char *line, const struct answer *answer)
{
	cJSON *root = cJSON_ParseWithOpts(line, NULL, true);
	REQUIRE(cJSON_IsObject(root));
	int actions = 0;
	int ids = 0;
	for (const cJSON *member = root->child; member; member = member->next) {
		if (!strcmp(member->string, "action")) {
			REQUIRE(cJSON_IsString(member) && !strcmp(member->valuestring, "allow"));
			actions++;
		} else if (!strcmp(member->string, "query_id")) {
			ids += cJSON_IsNumber(member) ||
			       (cJSON_IsString(member) &&
				(memchr(answer->id, '\\', answer->id_length) ||
				 (strlen(member->valuestring) == answer->id_length &&
				  !memcmp(member->valuestring, answer->id, answer->id_length))));
		}
	}
	REQUIRE(actions == 1 && ids == 1);
	cJSON_Delete(root);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* In an allocation of its own size, so that ASan sees a read past the NUL. */
	char *line = calloc(size + 1, 1);
	REQUIRE(line);
	memcpy(line, data, size);

	struct answer answer;
	bool named = answer_parse(line, size, &answer);
	REQUIRE(!named || (answer.id >= line && answer.id + answer.id_length <= line + size));
	REQUIRE(!answer.allow || (named && strlen(line) == size));
	if (answer.allow && means_the_same_to_cjson(line))
		check_allow(line, &answer);
	free(line);
	return 0;
}
