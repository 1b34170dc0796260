#include "runsc-compat/commands/template.h"

#include "base/log.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/spec/spec.h"

#define CAPABILITIES "['CAP_AUDIT_WRITE', 'CAP_KILL', 'CAP_NET_BIND_SERVICE']"

/* json-c takes single quotes when it is not strict. */
static const char template[] =
        "{'ociVersion': '" SPEC_VERSION "',"
        " 'process': {"
        "  'terminal': true, 'user': {'uid': 0, 'gid': 0}, 'args': ['sh'],"
        "  'env': ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'TERM=xterm'],"
        "  'cwd': '/',"
        "  'capabilities': {'bounding': " CAPABILITIES ", 'effective': " CAPABILITIES ","
        "                   'permitted': " CAPABILITIES "},"
        "  'rlimits': [{'type': 'RLIMIT_NOFILE', 'hard': 1024, 'soft': 1024}],"
        "  'noNewPrivileges': true},"
        " 'root': {'path': 'rootfs', 'readonly': true},"
        " 'hostname': 'sentry',"
        " 'mounts': ["
        "  {'destination': '/proc', 'type': 'proc', 'source': 'proc'},"
        "  {'destination': '/dev', 'type': 'tmpfs', 'source': 'tmpfs',"
        "   'options': ['nosuid', 'strictatime', 'mode=755', 'size=65536k']},"
        "  {'destination': '/dev/pts', 'type': 'devpts', 'source': 'devpts',"
        "   'options': ['nosuid', 'noexec', 'newinstance', 'ptmxmode=0666', 'mode=0620']},"
        "  {'destination': '/dev/shm', 'type': 'tmpfs', 'source': 'shm',"
        "   'options': ['nosuid', 'noexec', 'nodev', 'mode=1777', 'size=65536k']},"
        "  {'destination': '/dev/mqueue', 'type': 'mqueue', 'source': 'mqueue',"
        "   'options': ['nosuid', 'noexec', 'nodev']},"
        "  {'destination': '/sys', 'type': 'sysfs', 'source': 'sysfs',"
        "   'options': ['nosuid', 'noexec', 'nodev', 'ro']},"
        "  {'destination': '/sys/fs/cgroup', 'type': 'cgroup', 'source': 'cgroup',"
        "   'options': ['nosuid', 'noexec', 'nodev', 'relatime', 'ro']}],"
        " 'linux': {"
        "  'resources': {'devices': [{'allow': false, 'access': 'rwm'}]},"
        "  'namespaces': [{'type': 'network'}, {'type': 'pid'}, {'type': 'ipc'}, {'type': 'uts'},"
        "                 {'type': 'mount'}],"
        "  'maskedPaths': ['/proc/kcore', '/proc/keys', '/proc/timer_list', '/sys/firmware'],"
        "  'readonlyPaths': ['/proc/bus', '/proc/fs', '/proc/irq', '/proc/sys', '/proc/sysrq-trigger']}}";

json_object *template_new(void)
{
	json_object *spec = json_tokener_parse(template);
	if (!spec)
		log_fatal("out of memory");
	return spec;
}

void template_map_ids(json_object *spec, const char *key, uint32_t container_id, uint32_t host_id,
                      uint32_t size)
{
	json_object *system = json_object_object_get(spec, "linux");
	if (!json_object_object_get(system, "uidMappings") && !json_object_object_get(system, "gidMappings"))
		output_string(output_object(json_object_object_get(system, "namespaces"), NULL), "type",
		              "user");
	json_object *map = json_object_object_get(system, key);
	json_object *range = output_object(map ? map : output_array(system, key), NULL);
	output_unsigned(range, "containerID", container_id);
	output_unsigned(range, "hostID", host_id);
	output_unsigned(range, "size", size);
}

void template_share_network(json_object *spec)
{
	json_object_array_del_idx(json_object_object_get(json_object_object_get(spec, "linux"), "namespaces"),
	                          0, 1);
}
