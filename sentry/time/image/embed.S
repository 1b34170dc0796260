/* The linked vDSO, as bytes in the Sentry. */
	.section .rodata
	.globl vdso_image_start, vdso_image_end
	.hidden vdso_image_start, vdso_image_end
vdso_image_start:
	.incbin VDSO_IMAGE_PATH
vdso_image_end:

	.section .note.GNU-stack, "", @progbits
