#include "symbols/demangle.h"

#include "unit.h"

#define assert_simple(expected, name) assert_puts(expected, put_demangled, name, DEMANGLE_SIMPLE)

TEST(cpp_loses_parameters_and_template_arguments)
{
	assert_simple("deep::fail", "_ZN4deep4failEi");
	assert_simple("std::vector::push_back", "_ZNSt6vectorIiSaIiEE9push_backERKi");
	assert_simple("Box::~Box", "_ZN3BoxD2Ev");
	assert_simple("max", "_Z3maxIiET_S0_S0_");
	assert_simple("name", "_Z4nameB5cxx11v");
	assert_simple("(anonymous namespace)::f", "_ZN12_GLOBAL__N_11fEv");
	assert_simple("main::$_0::operator()", "_ZZ4mainENKUliE_clEi");
}

TEST(operators_keep_their_brackets)
{
	assert_simple("Box::operator<", "_ZNK3BoxltERKS_");
	assert_simple("operator<<", "_ZlsIiEvT_3Box");
	assert_simple("Box::operator[]", "_ZN3BoxIiEixEm");
	assert_simple("Box::operator->", "_ZN3BoxptEv");
	assert_simple("operator new", "_Znwm");
}

TEST(rust_loses_its_hashes)
{
	assert_simple("core::fmt::write", "_ZN4core3fmt5write17h0123456789abcdefE");
	assert_simple("demo::parse", "_RNvCs1234_4demo5parse");
}

TEST(the_other_styles)
{
	assert_simple("shop::Cart::Cart", "_ZN4shop4CartCI2NS_3BoxEEi");
	assert_simple("Cart::Cart", "_ZN4CartIiECI13BoxEi");
	assert_puts("deep::fail(int)", put_demangled, "_ZN4deep4failEi", DEMANGLE_FULL);
	assert_puts("_ZN4deep4failEi", put_demangled, "_ZN4deep4failEi", DEMANGLE_NONE);
}

TEST(newer_manglings_keep_their_qualified_name)
{
	assert_simple("twice", "_Z5twiceITkSt8integraliET_S0_");
	assert_simple("box::get", "_ZNH3box3getERKS_");
	assert_simple("Q::f", "_ZN1QI1AE1fITnDaLi3ETpTkSt8integralJilEEEiDpT0_QgtTL0__Li0E");
	assert_simple("Q::f::$_1::operator()",
	              "_ZZN1QI1AE1fITnDaLi3EEEivQgtTL0__Li0EENKUlTkSt8integralT_E0_clIiEEDaS3_");
	assert_simple("non-virtual thunk to Box::~Box", "_ZThn8_N3BoxITnDaLi3EED1Ev");
	assert_puts("box::get [_ZNH3box3getERKS_]", put_demangled, "_ZNH3box3getERKS_",
	            DEMANGLE_FULL);
}

static void put_repeated(struct buffer *out, const char *start, const char *middle, int count,
                         const char *end)
{
	buffer_put_text(out, start);
	while (count--)
		buffer_put_text(out, middle);
	buffer_put_text(out, end);
}

TEST(long_names_are_demangled)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer full = { 0 };

	put_repeated(&name, "_ZN3BoxI", "9some_type", 200, "E6handleEi");
	put_repeated(&full, "Box<", "some_type, ", 199, "some_type>::handle(int)");
	assert_simple("Box::handle", buffer_text(&name));
	assert_puts(buffer_text(&full), put_demangled, buffer_text(&name), DEMANGLE_FULL);
	name.size = 0;
	put_repeated(&name, "_ZN3BoxI", "9some_type", 100000, "E6handleEi");
	assert_simple("Box::handle", buffer_text(&name));
	name.size = 0;
	put_repeated(&name, "_ZN3BoxI", "1AI", 100000, "");
	assert_simple(buffer_text(&name), buffer_text(&name));
}

#define assert_function(expected, symbol)                                                          \
	assert_puts(expected, put_function_name, symbol, DEMANGLE_SIMPLE)

TEST(copies_have_the_name_of_their_original)
{
	assert_function("scale", "scale.part.0.constprop.0.cold");
	assert_function("scale", "scale.lto_priv.3");
	assert_function("scale", "scale.__uniq.1234.llvm.5678");
	assert_function("scale", "scale.sse4.2.1");
	assert_function("scale", "scale._Msve2");
	assert_function("inner", "inner.0");
	assert_function("demo::parse", "_RNvCs1234_4demo5parse.llvm.5678");
	assert_puts("scale(int)", put_function_name, "_Z5scalei.arch_x86-64-v3", DEMANGLE_FULL);
}

TEST(other_code_keeps_its_suffix)
{
	assert_function("main._omp_fn.1", "main._omp_fn.1.lto_priv.0");
	assert_function("scale._omp_fn.1", "_Z5scalei._omp_fn.1");
	assert_function("scale.resolver", "_Z5scalei.resolver");
	assert_function("libpython3.11.so.1+0x1130", "libpython3.11.so.1+0x1130");
	assert_function("std.heap.default", "std.heap.default");
}

TEST(what_is_not_mangled_stays)
{
	assert_simple("", "");
	assert_simple("i", "i");
	assert_simple("_Zebra", "_Zebra");
	assert_simple("_ZN4deep", "_ZN4deep");
	assert_simple("_Reset", "_Reset");
}

RUN_TESTS(cmocka_unit_test(cpp_loses_parameters_and_template_arguments),
          cmocka_unit_test(operators_keep_their_brackets), cmocka_unit_test(rust_loses_its_hashes),
          cmocka_unit_test(the_other_styles),
          cmocka_unit_test(newer_manglings_keep_their_qualified_name),
          cmocka_unit_test(long_names_are_demangled),
          cmocka_unit_test(copies_have_the_name_of_their_original),
          cmocka_unit_test(other_code_keeps_its_suffix),
          cmocka_unit_test(what_is_not_mangled_stays))
