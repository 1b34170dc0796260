/* Terminals: settings, window size and ioctls. */
#pragma once

#include <stdint.h>

#define LX_NCCS 19

struct lx_termios2 {
	uint32_t input_flags;
	uint32_t output_flags;
	uint32_t control_flags;
	uint32_t local_flags;
	uint8_t line;
	uint8_t characters[LX_NCCS];
	uint32_t input_speed;
	uint32_t output_speed;
};

/* struct termios is struct termios2 without the speeds. */
#define LX_TERMIOS_SIZE 36

struct lx_termio {
	uint16_t input_flags;
	uint16_t output_flags;
	uint16_t control_flags;
	uint16_t local_flags;
	uint8_t line;
	uint8_t characters[8];
	uint8_t padding;
};

struct lx_winsize {
	uint16_t rows;
	uint16_t columns;
	uint16_t width_pixels;
	uint16_t height_pixels;
};

enum {
	LX_VINTR,
	LX_VQUIT,
	LX_VERASE,
	LX_VKILL,
	LX_VEOF,
	LX_VTIME,
	LX_VMIN,
	LX_VSWTC,
	LX_VSTART,
	LX_VSTOP,
	LX_VSUSP,
	LX_VEOL,
	LX_VREPRINT,
	LX_VDISCARD,
	LX_VWERASE,
	LX_VLNEXT,
	LX_VEOL2,
};

/* input_flags */
#define LX_PARMRK 0x8U
#define LX_ISTRIP 0x20U
#define LX_INLCR 0x40U
#define LX_IGNCR 0x80U
#define LX_ICRNL 0x100U
#define LX_IUCLC 0x200U
#define LX_IXON 0x400U
#define LX_IXANY 0x800U
#define LX_IUTF8 0x4000U

/* output_flags */
#define LX_OPOST 0x1U
#define LX_OLCUC 0x2U
#define LX_ONLCR 0x4U
#define LX_OCRNL 0x8U
#define LX_ONOCR 0x10U
#define LX_ONLRET 0x20U
#define LX_TABDLY 0x1800U
#define LX_XTABS 0x1800U

/* control_flags */
#define LX_CBAUD 0x100fU
#define LX_BOTHER 0x1000U
#define LX_B38400 0xfU
#define LX_CSIZE 0x30U
#define LX_CS8 0x30U
#define LX_CREAD 0x80U
#define LX_PARENB 0x100U
#define LX_IBSHIFT 16

/* local_flags */
#define LX_ISIG 0x1U
#define LX_ICANON 0x2U
#define LX_ECHO 0x8U
#define LX_ECHOE 0x10U
#define LX_ECHOK 0x20U
#define LX_ECHONL 0x40U
#define LX_NOFLSH 0x80U
#define LX_TOSTOP 0x100U
#define LX_ECHOCTL 0x200U
#define LX_ECHOPRT 0x400U
#define LX_ECHOKE 0x800U
#define LX_IEXTEN 0x8000U
#define LX_EXTPROC 0x10000U

#define LX_TCGETS 0x5401U
#define LX_TCSETS 0x5402U
#define LX_TCSETSW 0x5403U
#define LX_TCSETSF 0x5404U
#define LX_TCGETA 0x5405U
#define LX_TCSETA 0x5406U
#define LX_TCSETAW 0x5407U
#define LX_TCSETAF 0x5408U
#define LX_TCSBRK 0x5409U
#define LX_TCXONC 0x540aU
#define LX_TCFLSH 0x540bU
#define LX_TIOCEXCL 0x540cU
#define LX_TIOCNXCL 0x540dU
#define LX_TIOCSCTTY 0x540eU
#define LX_TIOCGPGRP 0x540fU
#define LX_TIOCSPGRP 0x5410U
#define LX_TIOCOUTQ 0x5411U
#define LX_TIOCSTI 0x5412U
#define LX_TIOCGWINSZ 0x5413U
#define LX_TIOCSWINSZ 0x5414U
#define LX_TIOCINQ 0x541bU
#define LX_TIOCPKT 0x5420U
#define LX_TIOCNOTTY 0x5422U
#define LX_TIOCSETD 0x5423U
#define LX_TIOCGETD 0x5424U
#define LX_TCSBRKP 0x5425U
#define LX_TIOCSBRK 0x5427U
#define LX_TIOCCBRK 0x5428U
#define LX_TIOCGSID 0x5429U
#define LX_TIOCGLCKTRMIOS 0x5456
#define LX_TIOCSLCKTRMIOS 0x5457
#define LX_TIOCVHANGUP 0x5437U
#define LX_TIOCGPTPEER 0x5441U
#define LX_TCGETS2 0x802c542aU
#define LX_TCSETS2 0x402c542bU
#define LX_TCSETSW2 0x402c542cU
#define LX_TCSETSF2 0x402c542dU
#define LX_TIOCGPTN 0x80045430U
#define LX_TIOCSPTLCK 0x40045431U
#define LX_TIOCGDEV 0x80045432U
#define LX_TIOCSIG 0x40045436U
#define LX_TIOCGPKT 0x80045438U
#define LX_TIOCGPTLCK 0x80045439U
#define LX_TIOCGEXCL 0x80045440U

/* The arguments of TCXONC and of TCFLSH. */
enum {
	LX_TCOOFF,
	LX_TCOON,
	LX_TCIOFF,
	LX_TCION
};
enum {
	LX_TCIFLUSH,
	LX_TCOFLUSH,
	LX_TCIOFLUSH
};

/* The status byte of a master in packet mode. */
#define LX_TIOCPKT_FLUSHREAD 0x1U
#define LX_TIOCPKT_FLUSHWRITE 0x2U
#define LX_TIOCPKT_STOP 0x4U
#define LX_TIOCPKT_START 0x8U
#define LX_TIOCPKT_NOSTOP 0x10U
#define LX_TIOCPKT_DOSTOP 0x20U
#define LX_TIOCPKT_IOCTL 0x40U
