/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Preprocessor loops for <evring/trace.h>. */
#ifndef _EVRING_PRIVATE_EACH_H
#define _EVRING_PRIVATE_EACH_H

/* The compiler then shows a mistake at its call site, without the macros that it went through. */
#pragma GCC system_header

#define __EVRING_UNWRAP(...)		__VA_ARGS__
#define __EVRING_CALL(macro, ...)	macro(__VA_ARGS__)
#define __EVRING_PASTE(a, b)		__EVRING_PASTE_(a, b)
#define __EVRING_PASTE_(a, b)		a##b

/* @yes if @x is two things in parentheses, and otherwise @no. */
#define __EVRING_IF_PAIR(x, yes, no)	__EVRING_THIRD(__EVRING_UNWRAP x, yes, no, ~)
#define __EVRING_THIRD(...)		__EVRING_THIRD_(__VA_ARGS__)
#define __EVRING_THIRD_(a, b, c, ...)	c

#define __EVRING_COUNT(...) __EVRING_COUNT_(__VA_ARGS__, 65, 64, 63, 62, 61, 60, 59, 58, 57, \
	56, 55, 54, 53, 52, 51, 50, 49, 48, 47, 46, 45, 44, 43, 42, 41, 40, 39, 38, 37, 36, \
	35, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, \
	14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define __EVRING_COUNT_(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, \
	_16, _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, \
	_33, _34, _35, _36, _37, _38, _39, _40, _41, _42, _43, _44, _45, _46, _47, _48, _49, \
	_50, _51, _52, _53, _54, _55, _56, _57, _58, _59, _60, _61, _62, _63, _64, _65, n, \
	...) n

/* Expand m(c, i, item) for each of 1 to 65 items, with a different number i for each. */
#define __EVRING_EACH(m, c, ...) \
	__EVRING_PASTE(__EVRING_E, __EVRING_COUNT(__VA_ARGS__))(m, c, __VA_ARGS__)

#define __EVRING_E1(m, c, x) m(c, 1, x)
#define __EVRING_E2(m, c, x, ...) m(c, 2, x) __EVRING_E1(m, c, __VA_ARGS__)
#define __EVRING_E3(m, c, x, ...) m(c, 3, x) __EVRING_E2(m, c, __VA_ARGS__)
#define __EVRING_E4(m, c, x, ...) m(c, 4, x) __EVRING_E3(m, c, __VA_ARGS__)
#define __EVRING_E5(m, c, x, ...) m(c, 5, x) __EVRING_E4(m, c, __VA_ARGS__)
#define __EVRING_E6(m, c, x, ...) m(c, 6, x) __EVRING_E5(m, c, __VA_ARGS__)
#define __EVRING_E7(m, c, x, ...) m(c, 7, x) __EVRING_E6(m, c, __VA_ARGS__)
#define __EVRING_E8(m, c, x, ...) m(c, 8, x) __EVRING_E7(m, c, __VA_ARGS__)
#define __EVRING_E9(m, c, x, ...) m(c, 9, x) __EVRING_E8(m, c, __VA_ARGS__)
#define __EVRING_E10(m, c, x, ...) m(c, 10, x) __EVRING_E9(m, c, __VA_ARGS__)
#define __EVRING_E11(m, c, x, ...) m(c, 11, x) __EVRING_E10(m, c, __VA_ARGS__)
#define __EVRING_E12(m, c, x, ...) m(c, 12, x) __EVRING_E11(m, c, __VA_ARGS__)
#define __EVRING_E13(m, c, x, ...) m(c, 13, x) __EVRING_E12(m, c, __VA_ARGS__)
#define __EVRING_E14(m, c, x, ...) m(c, 14, x) __EVRING_E13(m, c, __VA_ARGS__)
#define __EVRING_E15(m, c, x, ...) m(c, 15, x) __EVRING_E14(m, c, __VA_ARGS__)
#define __EVRING_E16(m, c, x, ...) m(c, 16, x) __EVRING_E15(m, c, __VA_ARGS__)
#define __EVRING_E17(m, c, x, ...) m(c, 17, x) __EVRING_E16(m, c, __VA_ARGS__)
#define __EVRING_E18(m, c, x, ...) m(c, 18, x) __EVRING_E17(m, c, __VA_ARGS__)
#define __EVRING_E19(m, c, x, ...) m(c, 19, x) __EVRING_E18(m, c, __VA_ARGS__)
#define __EVRING_E20(m, c, x, ...) m(c, 20, x) __EVRING_E19(m, c, __VA_ARGS__)
#define __EVRING_E21(m, c, x, ...) m(c, 21, x) __EVRING_E20(m, c, __VA_ARGS__)
#define __EVRING_E22(m, c, x, ...) m(c, 22, x) __EVRING_E21(m, c, __VA_ARGS__)
#define __EVRING_E23(m, c, x, ...) m(c, 23, x) __EVRING_E22(m, c, __VA_ARGS__)
#define __EVRING_E24(m, c, x, ...) m(c, 24, x) __EVRING_E23(m, c, __VA_ARGS__)
#define __EVRING_E25(m, c, x, ...) m(c, 25, x) __EVRING_E24(m, c, __VA_ARGS__)
#define __EVRING_E26(m, c, x, ...) m(c, 26, x) __EVRING_E25(m, c, __VA_ARGS__)
#define __EVRING_E27(m, c, x, ...) m(c, 27, x) __EVRING_E26(m, c, __VA_ARGS__)
#define __EVRING_E28(m, c, x, ...) m(c, 28, x) __EVRING_E27(m, c, __VA_ARGS__)
#define __EVRING_E29(m, c, x, ...) m(c, 29, x) __EVRING_E28(m, c, __VA_ARGS__)
#define __EVRING_E30(m, c, x, ...) m(c, 30, x) __EVRING_E29(m, c, __VA_ARGS__)
#define __EVRING_E31(m, c, x, ...) m(c, 31, x) __EVRING_E30(m, c, __VA_ARGS__)
#define __EVRING_E32(m, c, x, ...) m(c, 32, x) __EVRING_E31(m, c, __VA_ARGS__)
#define __EVRING_E33(m, c, x, ...) m(c, 33, x) __EVRING_E32(m, c, __VA_ARGS__)
#define __EVRING_E34(m, c, x, ...) m(c, 34, x) __EVRING_E33(m, c, __VA_ARGS__)
#define __EVRING_E35(m, c, x, ...) m(c, 35, x) __EVRING_E34(m, c, __VA_ARGS__)
#define __EVRING_E36(m, c, x, ...) m(c, 36, x) __EVRING_E35(m, c, __VA_ARGS__)
#define __EVRING_E37(m, c, x, ...) m(c, 37, x) __EVRING_E36(m, c, __VA_ARGS__)
#define __EVRING_E38(m, c, x, ...) m(c, 38, x) __EVRING_E37(m, c, __VA_ARGS__)
#define __EVRING_E39(m, c, x, ...) m(c, 39, x) __EVRING_E38(m, c, __VA_ARGS__)
#define __EVRING_E40(m, c, x, ...) m(c, 40, x) __EVRING_E39(m, c, __VA_ARGS__)
#define __EVRING_E41(m, c, x, ...) m(c, 41, x) __EVRING_E40(m, c, __VA_ARGS__)
#define __EVRING_E42(m, c, x, ...) m(c, 42, x) __EVRING_E41(m, c, __VA_ARGS__)
#define __EVRING_E43(m, c, x, ...) m(c, 43, x) __EVRING_E42(m, c, __VA_ARGS__)
#define __EVRING_E44(m, c, x, ...) m(c, 44, x) __EVRING_E43(m, c, __VA_ARGS__)
#define __EVRING_E45(m, c, x, ...) m(c, 45, x) __EVRING_E44(m, c, __VA_ARGS__)
#define __EVRING_E46(m, c, x, ...) m(c, 46, x) __EVRING_E45(m, c, __VA_ARGS__)
#define __EVRING_E47(m, c, x, ...) m(c, 47, x) __EVRING_E46(m, c, __VA_ARGS__)
#define __EVRING_E48(m, c, x, ...) m(c, 48, x) __EVRING_E47(m, c, __VA_ARGS__)
#define __EVRING_E49(m, c, x, ...) m(c, 49, x) __EVRING_E48(m, c, __VA_ARGS__)
#define __EVRING_E50(m, c, x, ...) m(c, 50, x) __EVRING_E49(m, c, __VA_ARGS__)
#define __EVRING_E51(m, c, x, ...) m(c, 51, x) __EVRING_E50(m, c, __VA_ARGS__)
#define __EVRING_E52(m, c, x, ...) m(c, 52, x) __EVRING_E51(m, c, __VA_ARGS__)
#define __EVRING_E53(m, c, x, ...) m(c, 53, x) __EVRING_E52(m, c, __VA_ARGS__)
#define __EVRING_E54(m, c, x, ...) m(c, 54, x) __EVRING_E53(m, c, __VA_ARGS__)
#define __EVRING_E55(m, c, x, ...) m(c, 55, x) __EVRING_E54(m, c, __VA_ARGS__)
#define __EVRING_E56(m, c, x, ...) m(c, 56, x) __EVRING_E55(m, c, __VA_ARGS__)
#define __EVRING_E57(m, c, x, ...) m(c, 57, x) __EVRING_E56(m, c, __VA_ARGS__)
#define __EVRING_E58(m, c, x, ...) m(c, 58, x) __EVRING_E57(m, c, __VA_ARGS__)
#define __EVRING_E59(m, c, x, ...) m(c, 59, x) __EVRING_E58(m, c, __VA_ARGS__)
#define __EVRING_E60(m, c, x, ...) m(c, 60, x) __EVRING_E59(m, c, __VA_ARGS__)
#define __EVRING_E61(m, c, x, ...) m(c, 61, x) __EVRING_E60(m, c, __VA_ARGS__)
#define __EVRING_E62(m, c, x, ...) m(c, 62, x) __EVRING_E61(m, c, __VA_ARGS__)
#define __EVRING_E63(m, c, x, ...) m(c, 63, x) __EVRING_E62(m, c, __VA_ARGS__)
#define __EVRING_E64(m, c, x, ...) m(c, 64, x) __EVRING_E63(m, c, __VA_ARGS__)
#define __EVRING_E65(m, c, x, ...) m(c, 65, x) __EVRING_E64(m, c, __VA_ARGS__)

#endif
