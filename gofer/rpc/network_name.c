#include "gofer/rpc/network_name.h"

#include <string.h>

#define DIGITS "0123456789"

static bool is_number(const char *label)
{
	if (label[0] == '0' && label[1] == 'x')
		return !label[2 + strspn(label + 2, DIGITS "abcdef")];
	return !label[strspn(label, DIGITS)];
}

static char to_lower(uint8_t byte)
{
	return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

int network_name_parse(struct bytes text, struct network_name *out)
{
	if (text.length > 0 && text.data[text.length - 1] == '.')
		text.length--;
	if (text.length > NAME_MAX_CHARACTERS)
		return -EINVAL;
	struct network_name name = {0};
	for (size_t i = 0; i < text.length; i++)
		name.text[i] = to_lower(text.data[i]);

	for (const char *label = name.text;;) {
		const size_t length = strspn(label, DIGITS "abcdefghijklmnopqrstuvwxyz-_");
		if (length == 0 || length > LABEL_MAX_CHARACTERS || label[0] == '-')
			return -EINVAL;
		if (label + length == name.text + text.length) {
			if (is_number(label))
				return -EINVAL;
			*out = name;
			return 0;
		}
		if (label[length] != '.')
			return -EINVAL;
		label += length + 1;
	}
}

bool network_name_is_beneath(const char *name, const char *parent)
{
	const size_t length = strlen(name);
	const size_t parent_length = strlen(parent);
	return length > parent_length + 1 && name[length - parent_length - 1] == '.' &&
	       strcmp(name + length - parent_length, parent) == 0;
}
