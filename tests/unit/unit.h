/* What every CUnit suite shares. A suite defines `unit_cases`, and unit.c supplies main. */
#ifndef FBW_UNIT_H
#define FBW_UNIT_H

#include <CUnit/CUnit.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* Ended by CU_TEST_INFO_NULL. Each case starts in an empty scratch folder. */
extern const CU_TestInfo unit_cases[];

/* clang-format off */
#define CASE(function) {#function, function}
/* clang-format on */

/* Ends the case, in a way that analysers understand, unless the condition holds. */
#define REQUIRE(condition) ((condition) ? unit_pass() : unit_abort(#condition, __FILE__, __LINE__))
void unit_pass(void);
_Noreturn void unit_abort(const char *condition, const char *file, unsigned line);

/* These show both sides when they fail. NULL text and NAN fail them. */
#define CHECK_TEXT(actual, expected) unit_check_text(actual, expected, 0, __FILE__, __LINE__)
#define CHECK_CONTAINS(actual, part) unit_check_text(actual, part, 1, __FILE__, __LINE__)
#define CHECK_NEAR(actual, expected, slack)                                                        \
    unit_check_near(actual, expected, slack, __FILE__, __LINE__)
void unit_check_text(const char *actual, const char *expected, int partly, const char *file,
                     unsigned line);
void unit_check_near(double actual, double expected, double slack, const char *file, unsigned line);

/* A number in [0, 1) from a seeded sequence. */
double unit_random(uint64_t *seed);

#endif
