/* What the kernel looks for before an abort handler. It is glibc's, whose area may be in use. */
#pragma once

#define RSEQ_SIGNATURE 0xd428bc00
