#include "text/value_number.h"

#include <math.h>

/* Decodes the bits by hand, so that the result is the same on a CPU with another long double. */
static long double from_x87(struct bytes bytes)
{
	uint64_t mantissa = bytes_fixed(&bytes, 8), top = bytes_fixed(&bytes, 2);
	int exponent = (int)(top & 0x7fff);
	long double magnitude =
		exponent == 0x7fff ? (mantissa << 1 ? NAN : INFINITY)
				   : ldexpl((long double)mantissa, MAX(exponent, 1) - 16383 - 63);

	return top & 0x8000 ? -magnitude : magnitude;
}

static long double from_binary128(struct bytes bytes)
{
	uint64_t low = bytes_fixed(&bytes, 8), high = bytes_fixed(&bytes, 6),
		 top = bytes_fixed(&bytes, 2);
	int exponent = (int)(top & 0x7fff);
	long double fraction = ldexpl((long double)high, -48) + ldexpl((long double)low, -112);
	long double magnitude =
		exponent == 0x7fff ? (high | low ? NAN : INFINITY)
				   : ldexpl((exponent != 0) + fraction, MAX(exponent, 1) - 16383);

	return top & 0x8000 ? -magnitude : magnitude;
}

long double float_of(const struct value *value)
{
	struct bytes bytes = value->bytes;

	if (bytes_left(&bytes) == sizeof(float))
		return *(float *)memcpy(&(float){ 0 }, bytes.next, sizeof(float));
	if (bytes_left(&bytes) == sizeof(double))
		return *(double *)memcpy(&(double){ 0 }, bytes.next, sizeof(double));
	return is_extended_type(value->type) ? from_x87(bytes) : from_binary128(bytes);
}
