// Strings and vectors, as each standard library lays them out. "=>" promises a line of replay.
#include <string>
#include <string_view>
#include <vector>

#define KEEP __attribute__((noinline))
static const void *volatile sink;

struct person {
	int age;
	std::string name;
	std::wstring titles[2];
	std::vector<double> marks;
};

struct tag {
	std::string text;
};

KEEP void by_reference(const std::string &text)
{
	sink = &text;
}
KEEP void by_value(std::string text)
{
	sink = &text;
}
KEEP void view(std::string_view text)
{
	sink = text.data() + text.size();
}
KEEP void wide(const wchar_t *text, const char16_t *pairs, const std::wstring &object)
{
	sink = text, sink = pairs, sink = &object;
}
KEEP void wide_view(std::u32string_view text)
{
	sink = text.data() + text.size();
}
KEEP void member(person someone)
{
	sink = &someone;
}
KEEP void vectors(const std::vector<int> &numbers, std::vector<person> people)
{
	sink = &numbers, sink = &people;
}
KEEP std::string made(int length)
{
	return std::string(length, 'x');
}
KEEP std::string_view tail(const char *text)
{
	return std::string_view(text).substr(1);
}
KEEP const wchar_t *wide_tail(const wchar_t *text)
{
	return text + 1;
}
KEEP tag tagged(int length)
{
	return { std::string(length, 'x') };
}
KEEP void garbage(const std::string &text)
{
	sink = &text;
}

int main()
{
	static volatile int three = 3, thirty = 30;
	const char *volatile tea = "tea";
	const wchar_t *volatile wide_tea = L"tea";
	unsigned long junk[4] = { (unsigned long)&junk[1] | 1, 999999999999999, 2, 3 };

	// clang-format off
	by_reference("tea");                    // => by_reference("tea"s)
	by_reference("");                       // => by_reference(""s)
	by_reference("twenty-two bytes, this"); // => by_reference("twenty-two bytes, this"s)
	by_reference("a text that is too long to lie inside");
	// => by_reference("a text that is too long to lie inside"s)
	by_value("tea");                                       // => by_value("tea"s)
	view(std::string_view(tea, 2));                        // => view("te"sv)
	wide(wide_tea, u"€\U0001F600", L"th\xe9"); // => wide(L"tea", u"€😀", L"thé"s)
	wide_view(U"tea");                         // => wide_view(U"tea"sv)
	member({ 7, "a name that is too long to lie inside", { L"Dr", L"" }, { 1, 2 } });
	// => member(person{age = 7, name = "a name that is too long to lie inside"s, titles = [L"Dr"s, L""s], marks = vector{size = 2}})
	vectors({ 1, 2, 3 }, {});          // => vectors(vector{size = 3}, vector{size = 0})
	sink = made(three).data();         // => made(3) = "xxx"s
	sink = made(thirty).data();        // => made(30) = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"s
	sink = tail(tea).data();           // => tail("tea") = "ea"sv
	sink = wide_tail(wide_tea);        // => wide_tail(L"tea") = L"ea"
	sink = tagged(thirty).text.data(); // => tagged(30) = tag{text = "..."s}
	garbage(*(std::string *)junk);     // => garbage(<ADDRESS>)
}

// clang-format on
