// Each "=>" gives the call before it as -a shows it. ADDRESS stands for any address.
#include <memory>
#include <string>
#include <string_view>

#ifdef __clang__
#define OPAQUE __attribute__((weak, noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define INLINE __attribute__((always_inline))

struct empty {
};
struct plain : empty {
	int n;
	static int shared;
	INLINE plain(int m) : n(m)
	{
	}
	plain(const plain &) = default;
};
struct owner {
	int n;
	INLINE ~owner()
	{
		n = -1;
	}
};
struct copier {
	int n;
	INLINE copier(int m) : n(m)
	{
	}
	INLINE copier(const copier &other) : n(other.n)
	{
	}
};
struct holder {
	owner inner;
};
struct pinned {
	int n;
	INLINE pinned(int m) : n(m)
	{
	}
	pinned(const pinned &) = delete;
};
struct movable {
	int n;
	INLINE movable(int m) : n(m)
	{
	}
	movable(const movable &) = delete;
	movable(movable &&) = default;
};
struct assigned {
	int n;
	assigned &operator=(assigned &&)
	{
		return *this;
	}
};
struct guard {
	INLINE int size()
	{
		return 0;
	}
	INLINE ~guard()
	{
	}
};
struct derived : plain {
	int m;
};
template <class T> struct wrap {
	T item;
};
enum class level : unsigned char {
	low,
	high = 255
};

volatile int total;

namespace shop
{
struct till {
	int sum;
	till(int start);
	int add(int price, const std::string &item);
	static int rate(level how);
};
OPAQUE till::till(int start) : sum(start)
{
}
OPAQUE int till::add(int price, const std::string &item)
{
	return sum += price + !item.data();
}
OPAQUE int till::rate(level how)
{
	return (int)how;
}
} // namespace shop

OPAQUE int trivial(empty, plain p, movable m, derived d, wrap<double> w, int n)
{
	return p.n + m.n + d.m + (int)w.item + n;
}
OPAQUE int indirect(owner o, copier c, holder h, pinned p, int n)
{
	return o.n + c.n + h.inner.n + p.n + n;
}
OPAQUE int uncopied(assigned a, guard g, int n)
{
	return a.n + n + g.size();
}
OPAQUE owner make(int n)
{
	return owner{ n };
}
OPAQUE std::string shout(std::string text, int times)
{
	return text.append(times, '!');
}
OPAQUE std::string_view tail(int skip, std::string_view text)
{
	return text.substr(skip);
}
OPAQUE int refer(int &left, int &&right, std::nullptr_t, int n)
{
	return left + right + n;
}
template <class... Rest> OPAQUE int pack(int first, Rest... rest)
{
	return total = (first + ... + (int)rest);
}

int main()
{
	int n = 1;
	shop::till till(5);
	// => shop::till::till(ADDRESS, 5)
	till.add(2, "tea");
	// => shop::till::add(ADDRESS, 2, "tea"s) = 7
	shop::till::rate(level::high);
	// => shop::till::rate(high) = 255
	trivial({}, 1, 2, derived{ 9, 3 }, { 4.0 }, 5);
	// => trivial(empty{}, plain{n = 1}, movable{n = 2}, derived{plain{n = 9}, m = 3}, wrap{item
	// = 4.000000}, 5) = 15
	indirect({ 1 }, 2, { { 3 } }, 4, 5);
	// => indirect(owner{n = 1}, copier{n = 2}, holder{inner = owner{n = 3}}, pinned{n = 4}, 5)
	// = 15
	uncopied({ 1 }, {}, 2);
	// => uncopied(assigned{n = 1}, guard{}, 2) = 3
	make(6);
	// => make(6) = owner{n = 6}
	shout("longer than the small buffer", 2);
	// => shout("longer than the small buffer"s, 2) = "longer than the small buffer!!"s
	tail(1, std::string_view("rice and tea", 4));
	// => tail(1, "rice"sv) = "ice"sv
	refer(n, 2, nullptr, 3);
	// => refer(ADDRESS, ADDRESS, 0, 3) = 6
	pack(1, 2.5, 'a');
	// => pack(1, 2.500000, 'a') = 100
}
