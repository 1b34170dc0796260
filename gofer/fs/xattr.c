/* Extended attributes. Only "user." names pass: the others grant rights or instruct the host's kernel. */
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/math.h"
#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"

static char scratch[GOFER_MAX_XATTR_BYTES];

static bool starts_with(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* An unprivileged overlayfs takes its orders from "user.overlay." names. */
static bool name_passes(const char *name)
{
	return starts_with(name, "user.") && !starts_with(name, "user.overlay.");
}

int serve_get_xattr(struct call *call)
{
	if (!name_passes(call->request->text))
		return -EOPNOTSUPP;
	TRY(node_check_shows(call->server, call->node, S_IROTH));
	const long length = TRY(host_call(SYS_getxattr, fd_name_of(call->node->fd).text, call->request->text,
	                                  scratch, sizeof scratch));
	writer_blob(&call->reply, (struct bytes){(const uint8_t *)scratch, length});
	return 0;
}

int serve_set_xattr(struct call *call)
{
	const struct gofer_request *request = call->request;
	if (!name_passes(request->text))
		return -EOPNOTSUPP;
	const uint64_t cost_bytes = align_up(strlen(request->text) + request->data.length, QUOTA_BLOCK_BYTES);
	TRY(quota_check(call->server, cost_bytes));
	TRY(label_change_begin(call, "xattr"));
	const int flags = (request->flags & GOFER_XATTR_CREATE ? XATTR_CREATE : 0) |
	                  (request->flags & GOFER_XATTR_REPLACE ? XATTR_REPLACE : 0);
	TRY(host_call(SYS_setxattr, fd_name_of(call->node->fd).text, request->text, request->data.data,
	              request->data.length, flags));
	quota_charge(call->server, call->node->fd, cost_bytes);
	return 0;
}

int serve_remove_xattr(struct call *call)
{
	if (!name_passes(call->request->text))
		return -EOPNOTSUPP;
	TRY(label_change_begin(call, "xattr"));
	return host_call(SYS_removexattr, fd_name_of(call->node->fd).text, call->request->text);
}

int serve_list_xattrs(struct call *call)
{
	TRY(node_check_shows(call->server, call->node, S_IROTH));
	const size_t length =
	        TRY(host_call(SYS_listxattr, fd_name_of(call->node->fd).text, scratch, sizeof scratch));

	size_t kept = 0;
	for (size_t position = 0; position < length;) {
		const size_t size = strnlen(&scratch[position], length - position) + 1;
		if (size <= length - position && name_passes(&scratch[position])) {
			memmove(&scratch[kept], &scratch[position], size);
			kept += size;
		}
		position += size;
	}
	writer_blob(&call->reply, (struct bytes){(const uint8_t *)scratch, kept});
	return 0;
}
