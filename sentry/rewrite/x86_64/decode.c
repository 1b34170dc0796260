#include "sentry/rewrite/x86_64/decode.h"

#include <string.h>

#include "base/math.h"

/*
 * What follows each opcode, in rows of sixteen:
 *   .  nothing       m  ModRM               1, 2, 3, 4  so many bytes      z  2 or 4 bytes, by operand size
 *   b  ModRM and 1   Z  ModRM and z         t, T        ModRM, and 1 or z for TEST alone
 *   v  2, 4 or 8     a  an address          r           ModRM that names only registers
 *   p  it is a prefix    x  it is an escape    !  it is invalid    ?  it is not known here
 */
// clang-format off
static const char one_byte_opcodes[] =
	"mmmm1z!!mmmm1z!x" "mmmm1z!!mmmm1z!!" "mmmm1zp!mmmm1zp!" "mmmm1zp!mmmm1zp!"
	"pppppppppppppppp" "................" "!!xmppppzZ1b...." "1111111111111111"
	"bZ!bmmmmmmmmmmmm" "..........!....." "aaaa....1z......" "11111111vvvvvvvv"
	"bb2.xxbZ3.2..1!." "mmmm!?!.mmmmmmmm" "1111111144!1...." "p.pp..tT......mm";

static const char two_byte_opcodes[] =
	"mmmm!.....!.!m.b" "mmmmmmmmmmmmmmmm" "rrrr!!!!mmmmmmmm" "......!.x!x!!!!!"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "bbbbmmm.????mmmm"
	"4444444444444444" "mmmmmmmmmmmmmmmm" "...mbm??...mbmmm" "mmmmmmmmmmbmmmmm"
	"mmbmbbbm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on
_Static_assert(sizeof one_byte_opcodes == 257 && sizeof two_byte_opcodes == 257, "a letter for each opcode");

enum {
	ESCAPE = 0x0f,
	ESCAPE_38 = 0x38,
	EVEX = 0x62,
	VEX_LONG = 0xc4,
	VEX_SHORT = 0xc5,
	POP_OR_XOP = 0x8f
};
enum {
	OPERAND_SIZE = 0x66,
	ADDRESS_SIZE = 0x67,
	REX_W = 0x48
};

struct decoder {
	/* Padded with zeros, so that nothing needs a check until the end. */
	uint8_t bytes[2 * INSTRUCTION_MAX_BYTES];
	unsigned at;
	bool short_operand;
	bool wide_operand;
	bool short_address;
};

static void prefixes_skip(struct decoder *decoder)
{
	for (; decoder->at < INSTRUCTION_MAX_BYTES && one_byte_opcodes[decoder->bytes[decoder->at]] == 'p';
	     decoder->at++) {
		const uint8_t prefix = decoder->bytes[decoder->at];
		decoder->short_operand |= prefix == OPERAND_SIZE;
		decoder->short_address |= prefix == ADDRESS_SIZE;
		decoder->wide_operand = (prefix & 0xf8) == REX_W;
	}
}

static char vector_opcode_take(struct decoder *decoder, uint8_t escape)
{
	const unsigned map =
	        escape == VEX_SHORT ? 1 : decoder->bytes[decoder->at] & (escape == EVEX ? 7 : 31);
	decoder->at += escape == VEX_SHORT ? 1 : escape == VEX_LONG ? 2 : 3;
	const char form = two_byte_opcodes[decoder->bytes[decoder->at++]];
	if (map == 1)
		return strchr("mb.", form) ? form : '?';
	return map == 2 ? 'm' : map == 3 ? 'b' : '?';
}

/* Returns the opcode's letter. */
static char opcode_take(struct decoder *decoder)
{
	const uint8_t first = decoder->bytes[decoder->at++];
	if (first == POP_OR_XOP && decoder->bytes[decoder->at] & 0x38)
		return '?';
	if (one_byte_opcodes[first] == '4' && decoder->short_operand && !decoder->wide_operand)
		return '?'; /* Intel and AMD disagree */
	if (one_byte_opcodes[first] != 'x')
		return one_byte_opcodes[first];
	if (first != ESCAPE)
		return vector_opcode_take(decoder, first);

	const uint8_t second = decoder->bytes[decoder->at++];
	if (two_byte_opcodes[second] != 'x')
		return two_byte_opcodes[second] == '4' && decoder->short_operand ? '?'
		                                                                 : two_byte_opcodes[second];
	decoder->at++;
	return second == ESCAPE_38 ? 'm' : 'b';
}

/* Returns its middle field. */
static unsigned modrm_take(struct decoder *decoder)
{
	const uint8_t modrm = decoder->bytes[decoder->at++];
	const unsigned mode = modrm >> 6;
	const unsigned base = mode != 3 && (modrm & 7) == 4 ? decoder->bytes[decoder->at++] & 7 : modrm & 7;
	if (mode == 1)
		decoder->at += 1;
	else if (mode == 2 || (mode == 0 && base == 5))
		decoder->at += 4;
	return modrm >> 3 & 7;
}

static unsigned immediate_length(const struct decoder *decoder, char form, unsigned extension)
{
	const unsigned operand = decoder->short_operand && !decoder->wide_operand ? 2 : 4;
	switch (form) {
	case '1' ... '4':
		return form - '0';
	case 'b':
	case 'r':
		return 1;
	case 'z':
	case 'Z':
		return operand;
	case 't':
		return extension < 2 ? 1 : 0;
	case 'T':
		return extension < 2 ? operand : 0;
	case 'v':
		return decoder->wide_operand ? 8 : operand;
	case 'a':
		return decoder->short_address ? 4 : 8;
	default:
		return 0;
	}
}

int instruction_length(struct bytes code)
{
	struct decoder decoder = {0};
	memcpy(decoder.bytes, code.data, MIN(code.length, INSTRUCTION_MAX_BYTES));
	prefixes_skip(&decoder);
	const char form = opcode_take(&decoder);
	const unsigned extension = strchr("mbZtT", form) ? modrm_take(&decoder) : 0;
	const unsigned length = decoder.at + immediate_length(&decoder, form, extension);
	if (form == '?' || (length > code.length && code.length < INSTRUCTION_MAX_BYTES))
		return -ENOTSUP;
	return form == '!' || length > INSTRUCTION_MAX_BYTES ? -EILSEQ : (int)length;
}
