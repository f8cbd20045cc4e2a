/* Starting malloc costs more than parsing a small policy does, so cJSON gets a pool first. */
#ifndef LANDSTRIP_JSON_POOL_H
#define LANDSTRIP_JSON_POOL_H

/*
 * This changes cJSON for the whole process, so it is not for the library. Between the two calls
 * there must be one thread, and each document made must be deleted.
 */
void json_pool_open(void);
void json_pool_close(void);

#endif
