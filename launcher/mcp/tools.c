#include "launcher/mcp/tools.h"

#include <string.h>

#define NUMBER_TEXT(number) NUMBER_TEXT_EXPANDED(number)
#define NUMBER_TEXT_EXPANDED(number) #number
#define MAX_READ_TEXT NUMBER_TEXT(TOOL_MAX_READ_BYTES)
#define DEFAULT_TIMEOUT_TEXT NUMBER_TEXT(TOOL_DEFAULT_TIMEOUT_SECONDS)
#define BIT(number) (1U << (number))
/* The most that every client's numbers hold exactly. */
#define MAX_OFFSET ((1LL << 53) - 1)

enum value_kind {
	VALUE_WORD, /* a string that is not empty and has no NUL */
	VALUE_TEXT,
	VALUE_INTEGER,
	VALUE_BOOLEAN,
};

static const struct {
	const char *name;
	enum value_kind kind;
	const char *description;
	int64_t least;
	int64_t most;
} arguments[ARGUMENT_COUNT] = {
        [ARGUMENT_COMMAND] = {"command", VALUE_WORD,
                              .description =
                                      "A command line for bash, or for sh if the sandbox has no bash."},
        [ARGUMENT_STDIN] = {"stdin", VALUE_TEXT, .description = "Its standard input. The default is empty."},
        [ARGUMENT_WORKDIR] = {"workdir", VALUE_WORD,
                              .description = "The folder to start in. The default is the project's."},
        [ARGUMENT_TIMEOUT] = {"timeout_seconds", VALUE_INTEGER,
                              "When to kill it. The default is " DEFAULT_TIMEOUT_TEXT ".", 1,
                              TOOL_MAX_TIMEOUT_SECONDS},
        [ARGUMENT_PATH] = {"path", VALUE_WORD,
                           .description =
                                   "A path in the sandbox: absolute, or relative to the project's folder."},
        [ARGUMENT_OFFSET] = {"offset", VALUE_INTEGER, "The byte to start at. The default is 0.", 0,
                             MAX_OFFSET},
        [ARGUMENT_CONTENT] = {"content", VALUE_TEXT, .description = "The whole new text of the file."},
        [ARGUMENT_PATCH] =
                {"patch", VALUE_BOOLEAN,
                 .description =
                         "Whether to show a unified diff, or just list the files. The default is true."},
};

static const struct {
	const char *name;
	const char *description;
	unsigned required; /* bit N is argument N */
	unsigned optional;
	bool only_reads;
} tools[TOOL_COUNT] = {
        [TOOL_RUN_COMMAND] =
                {"run_command",
                 "Runs a shell command in the sandbox, and returns its exit status and output. Files and "
                 "background processes last between calls; variables and the current folder do not. The "
                 "middle of a long output is left out. What a background process prints after the command "
                 "has ended is dropped, so redirect it to a file.",
                 BIT(ARGUMENT_COMMAND), BIT(ARGUMENT_STDIN) | BIT(ARGUMENT_WORKDIR) | BIT(ARGUMENT_TIMEOUT),
                 false},
        [TOOL_READ_FILE] = {"read_file",
                            "Reads up to " MAX_READ_TEXT
                            " bytes of a file in the sandbox, and gives the offset to go on from if there is "
                            "more. A byte that is not UTF-8 is shown as \\xNN.",
                            BIT(ARGUMENT_PATH), BIT(ARGUMENT_OFFSET), true},
        [TOOL_WRITE_FILE] = {"write_file",
                             "Creates or replaces a file in the sandbox, with the folders that lead to it.",
                             BIT(ARGUMENT_PATH) | BIT(ARGUMENT_CONTENT), 0, false},
        [TOOL_SHOW_DIFF] = {"show_diff",
                            "Shows what the sandbox has changed in the shared folders. The changes are "
                            "staged: they reach the host only when the user applies them.",
                            0, BIT(ARGUMENT_PATCH), true},
};

static const char *const type_names[] = {[VALUE_WORD] = "string",
                                         [VALUE_TEXT] = "string",
                                         [VALUE_INTEGER] = "integer",
                                         [VALUE_BOOLEAN] = "boolean"};

static const char command_output_schema[] =
        "{\"type\":\"object\",\"properties\":{\"exit_status\":{\"type\":\"integer\"},\"timed_out\":{\"type\":"
        "\"boolean\"},"
        "\"stdout\":{\"type\":\"string\"},\"stderr\":{\"type\":\"string\"},\"truncated\":{\"type\":"
        "\"boolean\"}},"
        "\"required\":[\"exit_status\",\"timed_out\",\"stdout\",\"stderr\",\"truncated\"]}";

static void name_append(enum argument argument, struct text *out)
{
	json_append_string(out, arguments[argument].name);
}

static void property_append(enum argument argument, struct text *out)
{
	name_append(argument, out);
	text_printf(out, ":{\"type\":\"%s\",\"description\":", type_names[arguments[argument].kind]);
	json_append_string(out, arguments[argument].description);
	if (arguments[argument].kind == VALUE_INTEGER)
		text_printf(out, ",\"minimum\":%ld,\"maximum\":%ld", arguments[argument].least,
		            arguments[argument].most);
	text_printf(out, "}");
}

static void each_append(unsigned set, void (*append)(enum argument argument, struct text *out),
                        struct text *out)
{
	for (enum argument argument = 0; argument < ARGUMENT_COUNT; argument++) {
		if (!(set & BIT(argument)))
			continue;
		append(argument, out);
		if (set >> (argument + 1))
			text_printf(out, ",");
	}
}

void tools_append_list(struct text *out)
{
	text_printf(out, "{\"tools\":[");
	for (enum tool tool = 0; tool < TOOL_COUNT; tool++) {
		text_printf(out, "%s{\"name\":\"%s\",\"description\":", tool ? "," : "", tools[tool].name);
		json_append_string(out, tools[tool].description);
		text_printf(out, ",\"inputSchema\":{\"type\":\"object\",\"additionalProperties\":false,"
		                 "\"properties\":{");
		each_append(tools[tool].required | tools[tool].optional, property_append, out);
		text_printf(out, "},\"required\":[");
		each_append(tools[tool].required, name_append, out);
		text_printf(out, "]},\"annotations\":{\"readOnlyHint\":%s}",
		            tools[tool].only_reads ? "true" : "false");
		if (tool == TOOL_RUN_COMMAND)
			text_printf(out, ",\"outputSchema\":%s", command_output_schema);
		text_printf(out, "}");
	}
	text_printf(out, "]}");
}

/* JSON Schema counts 5.0 as an integer. */
static bool is_integer_within(struct json_object *value, int64_t least, int64_t most)
{
	if (!json_object_is_type(value, json_type_int) && !json_object_is_type(value, json_type_double))
		return false;
	const double number = json_object_get_double(value);
	return number >= (double)least && number <= (double)most && (double)(int64_t)number == number;
}

static int value_check(enum argument argument, struct json_object *value, struct text *complaint)
{
	const char *name = arguments[argument].name;
	const enum value_kind kind = arguments[argument].kind;
	const bool is_string = json_object_is_type(value, json_type_string);
	const struct bytes string = json_bytes(is_string ? value : NULL);

	if (kind == VALUE_INTEGER &&
	    !is_integer_within(value, arguments[argument].least, arguments[argument].most))
		text_printf(complaint, "%s must be an integer from %ld to %ld", name,
		            arguments[argument].least, arguments[argument].most);
	else if (kind == VALUE_BOOLEAN && !json_object_is_type(value, json_type_boolean))
		text_printf(complaint, "%s must be true or false", name);
	else if (kind == VALUE_TEXT && !is_string)
		text_printf(complaint, "%s must be a string", name);
	else if (kind == VALUE_WORD && (string.length == 0 || memchr(string.data, '\0', string.length)))
		text_printf(complaint, "%s must be a string that is not empty and has no NUL", name);
	else
		return 0;
	return -EINVAL;
}

/* A null stands for one that is not given. */
static int argument_take(struct tool_call *call, const char *name, struct json_object *value,
                         struct text *complaint)
{
	const unsigned accepted = tools[call->tool].required | tools[call->tool].optional;
	for (enum argument argument = 0; argument < ARGUMENT_COUNT; argument++) {
		if ((accepted & BIT(argument)) && strcmp(arguments[argument].name, name) == 0) {
			call->arguments[argument] = value;
			return value ? value_check(argument, value, complaint) : 0;
		}
	}
	text_printf(complaint, "%s has no argument \"%.64s\"; it takes ", tools[call->tool].name, name);
	each_append(accepted, name_append, complaint);
	return -EINVAL;
}

static int arguments_take(struct tool_call *call, struct json_object *given, struct text *complaint)
{
	if (given && !json_object_is_type(given, json_type_object)) {
		text_printf(complaint, "the arguments must be an object");
		return -EINVAL;
	}
	for (struct lh_entry *each = given ? lh_table_head(json_object_get_object(given)) : NULL; each;
	     each = lh_entry_next(each))
		TRY(argument_take(call, lh_entry_k(each), lh_entry_v(each), complaint));
	for (enum argument argument = 0; argument < ARGUMENT_COUNT; argument++) {
		if ((tools[call->tool].required & BIT(argument)) && !call->arguments[argument]) {
			text_printf(complaint, "%s needs the argument \"%s\"", tools[call->tool].name,
			            arguments[argument].name);
			return -EINVAL;
		}
	}
	return 0;
}

int tool_call_parse(struct json_object *parameters, struct tool_call *out, struct text *complaint)
{
	const struct bytes name = json_bytes(json_member(parameters, "name", json_type_string));
	for (enum tool tool = 0; tool < TOOL_COUNT; tool++) {
		if (name.length != strlen(tools[tool].name) ||
		    memcmp(name.data, tools[tool].name, name.length) != 0)
			continue;
		struct tool_call call = {.tool = tool};
		TRY(arguments_take(&call, json_object_object_get(parameters, "arguments"), complaint));
		*out = call;
		return 0;
	}
	text_printf(complaint, "there is no tool named \"%.64s\"", (const char *)name.data);
	return -ENOENT;
}
