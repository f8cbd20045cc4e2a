/* Searches a compressed stream for keys, and passes it on unchanged as far as it has none. */
#ifndef LANDSTRIP_PROXY_GZIP_H
#define LANDSTRIP_PROXY_GZIP_H

#include "broker/proxy/mask.h"

/* It seeks what the mask does, in the mask's arena. NULL on failure. */
struct gzip *gzip_new(const struct mask *mask);
/* As mask_pass, in place. False if the stream holds a key, or is malformed. */
bool gzip_pass(struct gzip *gzip, struct bytes *bytes, bool last);

#endif
