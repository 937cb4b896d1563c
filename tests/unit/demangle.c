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
          cmocka_unit_test(the_other_styles), cmocka_unit_test(what_is_not_mangled_stays))
