/* One read-only, executable segment that starts at the ELF header, since nothing loads or relocates a vDSO. */
SECTIONS
{
	time_page = . - 4096;
	. = SIZEOF_HEADERS;

	.hash : { *(.hash) } :text
	.gnu.hash : { *(.gnu.hash) }
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.gnu.version : { *(.gnu.version) }
	.gnu.version_d : { *(.gnu.version_d) }
	.dynamic : { *(.dynamic) } :text :dynamic
	.rodata : { *(.rodata*) } :text
	.eh_frame_hdr : { *(.eh_frame_hdr) } :text :unwind
	.eh_frame : { KEEP(*(.eh_frame)) } :text
	.text : { *(.text*) }

	/DISCARD/ : { *(.comment) *(.note*) }
}

PHDRS
{
	text PT_LOAD FLAGS(5) FILEHDR PHDRS;
	dynamic PT_DYNAMIC FLAGS(4);
	unwind PT_GNU_EH_FRAME;
}

VERSION
{
	LINUX_2.6 {
	global:
		clock_gettime; __vdso_clock_gettime;
		clock_getres; __vdso_clock_getres;
		gettimeofday; __vdso_gettimeofday;
		time; __vdso_time;
		getcpu; __vdso_getcpu;
	local: *;
	};
}
