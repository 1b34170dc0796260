/* The spec that `spec` writes, and that `do` starts from. */
#pragma once

#include <json-c/json.h>
#include <stdint.h>

/* The caller owns it. */
json_object *template_new(void);
/* Adds a user namespace, if there is none, and a range to "uidMappings" or "gidMappings". */
void template_map_ids(json_object *spec, const char *key, uint32_t container_id, uint32_t host_id,
                      uint32_t size);
/* Leaves the container in the caller's network namespace. */
void template_share_network(json_object *spec);
