#include "gofer/net/secret/base64.h"

#include <openssl/evp.h>

#include "base/math.h"

#define GROUP_BYTES 3
#define GROUP_CHARACTERS 4

void base64_encode(struct bytes plain, struct text *out)
{
	for (size_t done = 0; done < plain.length; done += GROUP_BYTES) {
		uint8_t group[GROUP_CHARACTERS + 1];
		EVP_EncodeBlock(group, plain.data + done, MIN(GROUP_BYTES, plain.length - done));
		text_append(out, (struct bytes){group, GROUP_CHARACTERS});
	}
}

int base64_decode(struct bytes encoded, struct text *out)
{
	if (encoded.length % GROUP_CHARACTERS)
		return -EBADMSG;

	for (size_t done = 0; done < encoded.length; done += GROUP_CHARACTERS) {
		const uint8_t *characters = encoded.data + done;
		uint8_t group[GROUP_BYTES];
		if (EVP_DecodeBlock(group, characters, GROUP_CHARACTERS) != GROUP_BYTES)
			return -EBADMSG;
		const size_t padding = (characters[2] == '=') + (characters[3] == '=');
		text_append(out, (struct bytes){group, GROUP_BYTES - padding});
	}
	return text_status(out);
}

size_t base64_characters_filled(size_t plain_bytes)
{
	return plain_bytes * GROUP_CHARACTERS / GROUP_BYTES;
}

size_t base64_characters_touched(size_t plain_bytes)
{
	return (plain_bytes * GROUP_CHARACTERS + GROUP_BYTES - 1) / GROUP_BYTES;
}
