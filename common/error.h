/* The one error convention: return 0 or -1, and on -1 leave a sentence in a caller-owned error. */
#ifndef FBW_ERROR_H
#define FBW_ERROR_H

#define FBW_PRINTF(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

struct fbw_error {
    char text[1536]; /* One line naming the object, the value and the remedy. */
};

void fbw_error_set(struct fbw_error *err, const char *format, ...) FBW_PRINTF(2);

/* Puts "<context>: " before the present text. */
void fbw_error_prefix(struct fbw_error *err, const char *format, ...) FBW_PRINTF(2);

/* The same two as expressions worth -1, which compilers and analysers can see through. */
#define fbw_fail(err, ...) (fbw_error_set((err), __VA_ARGS__), -1)
#define fbw_fail_in(err, ...) (fbw_error_prefix((err), __VA_ARGS__), -1)

#endif
