#include "gofer/net/hosts_file.h"

#include "gofer/net/rules/host.h"

#define BLANKS " \t\r"

static bool line_names(struct bytes names, const char *wanted)
{
	struct bytes word;
	struct network_name name;
	while (text_next_word(&names, BLANKS, &word))
		if (network_name_parse(word, &name) == 0 && strcmp(name.text, wanted) == 0)
			return true;
	return false;
}

size_t hosts_file_find(struct bytes file, const char *name, struct ip_address *out, size_t capacity)
{
	size_t count = 0;
	struct bytes line;
	while (count < capacity && text_next_word(&file, "\n", &line)) {
		struct bytes comment;
		struct bytes address;
		text_cut(&line, '#', &comment);
		if (text_next_word(&line, BLANKS, &address) && line_names(line, name) &&
		    address_parse(address, &out[count]) == 0)
			count++;
	}
	return count;
}
